import { spawn } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Bus, SpirulaEvent, typePrefix } from '@spirula/bus';
import { exec, labNamespace, logs, plugDisk, pullDisk, state } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import type { Page } from 'playwright-core';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { barriersIn, command, openBrowser, serveUi } from '../src/browser.ts';

async function inLab(...argv: string[]): Promise<string> {
  const output: string[] = [];
  expect(await exec(argv, output)).toBe(0);
  return output.join('').trim();
}

/** Makes a user who may do everything, and returns the name and the environment with which the command acts as that user. */
async function userNamed(account: string): Promise<{ name: string; env: Record<string, string> }> {
  await inLab('kubectl', 'create', 'serviceaccount', account, '-n', 'default');
  await inLab(
    'kubectl',
    'create',
    'clusterrolebinding',
    account,
    '--clusterrole=cluster-admin',
    `--serviceaccount=default:${account}`,
  );
  const config = JSON.parse(await readFile(process.env.KUBECONFIG ?? '', 'utf8')) as { users: object[] };
  const user = { token: await inLab('kubectl', 'create', 'token', account, '-n', 'default') };
  const KUBECONFIG = join(state, `${account}.kubeconfig`);
  await writeFile(KUBECONFIG, JSON.stringify({ ...config, users: [{ ...config.users[0], user }] }), { mode: 0o600 });
  return { name: `system:serviceaccount:default:${account}`, env: { KUBECONFIG } };
}

beforeAll(() =>
  inLab(
    'node',
    '-e',
    "import('./tools/e2e/src/baseline.ts').then((world) => world.baseline()).then(() => process.exit())",
  ),
);

test('the page follows a replacement from draining to done without a reload, and says which disk to pull', async () => {
  using ui = await serveUi();
  await using browser = await openBrowser();
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  page.setDefaultTimeout(300_000);
  const [requests, errors] = [[] as string[], [] as string[]];
  page.on('request', (request) => request.url().includes('/live') || requests.push(request.url()));
  page.on('pageerror', ({ message }) => errors.push(message));
  await page.goto(ui.url);

  // By keyboard alone: from the search field to the first node, and into its disks.
  await page.getByRole('searchbox').focus();
  for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  const row = page.getByRole('table', { name: 'The disks of n1' }).getByRole('row').filter({ hasText: 'osd.' }).first();
  const [serial, osd = ''] = [
    await row.locator('code').first().innerText(),
    /osd\.\d+/.exec(await row.innerText())?.[0],
  ];
  await page.getByText('Live', { exact: true }).waitFor();
  await page.locator('#node-n1').focus();
  const loaded = requests.length;
  const look = async (name: string): Promise<void> => {
    expect(await barriersIn(page)).toEqual([]);
    for (const colorScheme of ['dark', 'light'] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(logs, `ui-${name}-${colorScheme}.png`), fullPage: true });
    }
  };

  const [node, ...args] = command;
  const watch = spawn(node, [...args, 'status', '--watch']);
  onTestFinished(() => void watch.kill());
  let watched = '';
  watch.stdout.on('data', (text) => (watched += String(text)));

  const operation = page.locator('#operations article').first();
  await inLab('ceph', 'osd', 'set', 'norecover');
  try {
    await run([...command, 'replace', osd, '--yes', '--wait', 'none']);
    await operation.getByRole('progressbar').waitFor();
    expect(await operation.innerText()).toMatch(
      /Draining.*Forecast: Safe.*PGs? and .* left.*Waiting for \d+ seconds?\./s,
    );
    await look('draining');
    // What a person has selected survives the updates, which come every second while a drain reports its progress.
    await row.locator('code').first().selectText();
    await inLab('ceph', 'osd', 'set', 'noscrub');
    await page.locator('#summary').getByText('noscrub').waitFor();
    expect(await page.evaluate('String(getSelection())')).toBe(serial);
    await inLab('ceph', 'osd', 'unset', 'noscrub');
    await page.locator('#node-n1').focus();
  } finally {
    await inLab('ceph', 'osd', 'unset', 'norecover');
  }
  await page.getByRole('heading', { name: `Pull the disk ${serial} from n1` }).waitFor();
  await page.evaluate('getSelection().removeAllRanges()');
  await look('swap');
  const { needs } = JSON.parse(await run([...command, 'status', '-o', 'json'])) as { needs: { next: string }[] };
  expect(await page.locator('#attention .next').first().innerText()).toBe(needs[0]?.next);
  await pullDisk(serial);
  await plugDisk('n1', 'D15C0001');
  await operation.getByRole('heading', { name: 'Completed' }).waitFor();
  await page
    .locator('#detail')
    .getByRole('row', { name: new RegExp(`Up.*D15C0001.*${osd}`) })
    .waitFor();
  await page.getByText('All PGs are clean').waitFor();
  await look('done');

  expect(await page.locator('#trail').innerText()).toContain('operation.completed');
  expect(await page.evaluate('document.activeElement.id')).toBe('node-n1');
  expect({
    errors,
    reloads: requests.length - loaded,
    outside: requests.filter((url) => !url.startsWith(ui.url)),
  }).toEqual({ errors: [], reloads: 0, outside: [] });
  expect(watched).toMatch(/Draining.*ReadyForSwap/s);
  ui[Symbol.dispose]();
  await page.getByText('Not live').waitFor();
});

test('eight tabs are live, a stalled connection is noticed, and a phone shows the serial', async () => {
  using ui = await serveUi();
  await using browser = await openBrowser();
  const phone = await browser.newContext({ viewport: { width: 390, height: 844 } });
  const openTab = async (): Promise<Page> => {
    const tab = await phone.newPage();
    await tab.goto(`${ui.url}?node=n1`);
    await tab.getByText('Live', { exact: true }).waitFor();
    return tab;
  };
  for (let count = 1; count < 8; count++) await openTab();
  const page = await openTab();
  const serial = await page.locator('#detail td code').first().boundingBox();
  expect((serial?.x ?? Infinity) + (serial?.width ?? 0)).toBeLessThan(390);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  expect(await barriersIn(page)).toEqual([]);
  await page.screenshot({ path: join(logs, 'ui-phone.png'), fullPage: true });

  // A stopped process keeps its connections open, as a tunnel does that has stalled.
  ui.signal('SIGSTOP');
  await page.getByText('Not live').waitFor();
  ui.signal('SIGCONT');
  await page.getByText('Live', { exact: true }).waitFor();
});

test('osds agrees with "ceph osd df tree"', async () => {
  const fromCeph = async (): Promise<unknown[]> => {
    const { nodes } = JSON.parse(await inLab('ceph', 'osd', 'df', 'tree', '-f', 'json')) as {
      nodes: Record<string, never>[];
    };
    return nodes
      .filter(({ type }) => type === 'osd')
      .toSorted((a, b) => Number(a.id) - Number(b.id))
      .map(({ id, status, device_class, crush_weight, reweight, kb, utilization, pgs }) => ({
        id,
        state: status,
        class: device_class,
        weight: crush_weight,
        reweight,
        sizeBytes: Number(kb) * 1024,
        usedPercent: expect.toSatisfy((percent: number) => Math.abs(percent - Number(utilization)) <= 1),
        pgs,
        location: expect.stringContaining(
          `host=${nodes.find(({ children }) => (children as unknown[] | undefined)?.includes(id))?.name}`,
        ),
        version: expect.stringMatching(/^\d+\.\d+\.\d+/),
        latencyMs: expect.any(Number),
        runBy: 'spirula',
      }));
  };
  await vi.waitFor(
    async () =>
      expect(JSON.parse(await run([...command, 'osds', '-o', 'json']))).toMatchObject({ osds: await fromCeph() }),
    { timeout: 90_000, interval: 3000 },
  );
});

test('three users start, pause and cancel an operation, and each is named for their own act', async () => {
  const [starter, pauser, canceller] = [
    await userNamed('starter'),
    await userNamed('pauser'),
    await userNamed('canceller'),
  ];
  await inLab('ceph', 'osd', 'set', 'norecover');
  onTestFinished(() => inLab('ceph', 'osd', 'unset', 'norecover').then(() => {}));
  const started = await run([...command, 'replace', 'osd.2', '--yes', '--wait', 'none', '-o', 'json'], starter);
  const { name } = JSON.parse(started) as { name: string };
  await run([...command, 'pause', name], pauser);
  const patch = ['patch', 'osdoperation', name, '-n', labNamespace, '--type=merge', '-p', '{"spec":{"cancel":true}}'];
  await inLab('kubectl', `--as=${canceller.name}`, ...patch);
  await inLab(
    'kubectl',
    'wait',
    `osdoperation/${name}`,
    '-n',
    labNamespace,
    '--for=jsonpath={.status.phase}=Cancelled',
  );

  const bus = await Bus.connect(process.env.SPIRULA_NATS_URL ?? '', 'noise', { patient: false });
  onTestFinished(() => bus.close());
  const data = { namespace: labNamespace, cluster: 'main', version: '', message: 'Something else has happened.' };
  for (let id = 0; id <= 1000; id++)
    await bus.publish({
      specversion: '1.0',
      id: String(id),
      source: '/noise',
      type: 'dev.spirula.cluster.noise',
      subject: 'main',
      time: new Date().toISOString(),
      data,
    });

  const logged = (await run([...command, 'audit', 'log', '--operation', name, '-o', 'json']))
    .trim()
    .split('\n')
    .map((line) => SpirulaEvent.parse(JSON.parse(line)));
  const acts = [
    ['change.created', starter.name],
    ['change.paused', pauser.name],
    ['change.cancelled', canceller.name],
  ];
  expect(
    logged
      .filter(({ type }) => /change\.|operation\.cancelled/.test(type))
      .map(({ type, data: own }) => [type.slice(typePrefix.length), own.requester]),
  ).toEqual([...acts, ['operation.cancelled', canceller.name]]);

  using ui = await serveUi();
  await using browser = await openBrowser();
  const page = await browser.newPage();
  await page.goto(ui.url);
  await page.getByText('Something else has happened.').first().waitFor();
  const people = page.getByRole('table', { name: 'What people did' });
  for (const [what, who] of acts)
    await people.getByRole('row', { name: new RegExp(`${what} ${who} .*${name}`) }).waitFor();
});

test('a report has the resources, and no key', async () => {
  const file = join(logs, 'report.tar.gz');
  await run([...command, 'report', '-f', file]);
  const all = await run(['tar', '-xzOf', file]);
  expect(all).toContain('"kind": "OsdOperation"');
  for (const entity of ['client.admin', 'client.bootstrap-osd']) {
    const key = await inLab('ceph', 'auth', 'get-key', entity);
    expect([key, Buffer.from(key).toString('base64')].filter((text) => all.includes(text))).toEqual([]);
  }
  expect(await run([...command, 'complete', '--', '-n', 'rook-ceph', 'why', 'n'])).toBe('n1\nn2\nn3\n');
});
