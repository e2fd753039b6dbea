import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { exec, logs, plugDisk, pullDisk } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { barriersIn, command, openBrowser, serveUi } from '../src/browser.ts';

async function inLab(...argv: string[]): Promise<string> {
  const output: string[] = [];
  expect(await exec(argv, output)).toBe(0);
  return output.join('').trim();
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
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', ({ message }) => errors.push(message));
  await page.goto(ui.url);

  // By keyboard alone: from the search field to the first node, and into its disks.
  await page.getByRole('searchbox').focus();
  for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  const row = page.getByRole('table', { name: 'The disks of n1' }).getByRole('row').filter({ hasText: 'osd.' }).first();
  const [serial, osd = ''] = [await row.locator('code').innerText(), /osd\.\d+/.exec(await row.innerText())?.[0]];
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
    expect(await operation.innerText()).toMatch(/Draining.*Forecast: Safe.*PGs? and .* left.*Waiting since/s);
    await look('draining');
  } finally {
    await inLab('ceph', 'osd', 'unset', 'norecover');
  }
  await page.getByRole('heading', { name: `Pull the disk ${serial} from n1` }).waitFor();
  await look('swap');
  await pullDisk(serial);
  await plugDisk('n1', 'D15C0001');
  await operation.getByRole('heading', { name: 'Completed' }).waitFor();
  await page.getByRole('row', { name: new RegExp(`Up.*D15C0001.*${osd}`) }).waitFor();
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
