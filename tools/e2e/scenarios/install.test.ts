import { spawn } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { allServices, cephKeysName, isFinal, luksKeyName, OsdNode, OsdOperation, serviceNamespace } from '@spirula/api';
import { Bus, type SpirulaEvent } from '@spirula/bus';
import { Kube, Pod, Secret } from '@spirula/kube';
import { helmUpgrade, loadImageOf, loadServiceImages, repository, until } from '@spirula/lab';
import { attempt, run, type RunResult } from '@spirula/runtime/exec';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { osdNodesOf, smallBaseline, osdOn, swapDisk } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { commandFrom } from '../src/packages.ts';
import { copyAuditLog, fetchFrom, forwardTap, serviceOf, servicePods, system } from '../src/pods.ts';
import {
  boots,
  cephCli,
  cephOsd,
  destroysOf,
  kube,
  kubectl,
  must,
  namespace,
  osdNode,
  succeed,
  untilPhase,
  untilReady,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await smallBaseline(osdNodesOf.chart);
});

test('one install runs every service as a pod, with the permissions that it needs', async () => {
  const pods = await servicePods();
  expect(pods.map(serviceOf).toSorted()).toEqual(allServices.toSorted());
  for (const pod of pods)
    expect(await fetchFrom(pod.metadata.name, 8080, '/metrics')).toContain(`component="${serviceOf(pod)}"`);
  expect(await succeed('doctor')).toContain('Every service may do its job');
});

const installed = (source: string, ...args: string[]): Promise<string> =>
  run([commandFrom(source), ...args], { cwd: '/tmp' });

test.each(['tarball', 'git'])('the command from a %s plans', async (source) => {
  const [spec, disks] = ['rook-cluster.yaml', 'lsblk.json'].map((name) => join(process.cwd(), 'examples', name));
  const plan = ['plan', '-f', `${spec}`, '--disks', `node-1=${disks}`];
  expect(await installed(source, ...plan)).toBe(await succeed(...plan));
});

test('the packed command replaces a disk, and the audit log has it', async () => {
  const command = (...args: string[]): Promise<string> => installed('tarball', ...args);
  const osd = await osdOn('n1');
  const destroys = destroysOf(osd.id);
  const technician = async (): Promise<void> => {
    const { metadata } = await until('the operation', async () =>
      (await kube.list(OsdOperation, namespace)).find(({ status }) => !isFinal(status.phase)),
    );
    await untilPhase(metadata.name, 'ReadyForSwap');
    await swapDisk(osd);
  };
  const replace = (): Promise<unknown> => Promise.all([command('replace', `osd.${osd.id}`, '--yes'), technician()]);
  expect(await underLoad(client, replace)).toEqual(sound);
  expect(destroysOf(osd.id) - destroys).toBe(1);
  expect((await cephOsd(osd.id)).uuid).not.toBe(osd.uuid);

  const { folder } = await copyAuditLog();
  expect(await command('audit', 'verify', '-f', folder, '--key', join(folder, 'public.pem'))).toContain(
    'Nothing was cut',
  );
  const trail = await command('audit', 'log', '-f', folder, '--osd', String(osd.id));
  expect(trail).toMatch(
    /decision\.teardown +admin +.*?osd\.\d+, n1: teardown: destroy.*act\.ceph +admin +.*?ceph osd destroy id=/s,
  );
});

async function cephAs(service: string, ...args: string[]): Promise<RunResult> {
  const stored = must((await kube.get(Secret, namespace, cephKeysName(service)))?.data.main, 'key');
  const { key } = JSON.parse(stored) as { key: string };
  return attempt(['ceph', '--name', `client.spirula.${service}`, '--key', key, ...args]);
}

test("only the remover's key can destroy or purge", async () => {
  // An id with no disk, which Ceph would destroy at once.
  const id = await cephCli('osd', 'new', crypto.randomUUID());
  onTestFinished(async () => {
    await cephCli('osd', 'purge', id, '--force');
  });
  const sure = '--yes-i-really-mean-it';
  for (const service of ['provisioner', 'health-monitor', 'rescheduler', 'rook-migrator']) {
    expect((await cephAs(service, 'osd', 'dump')).code).toBe(0);
    for (const verb of ['destroy', 'destroy-actual', 'purge', 'purge-actual'])
      expect((await cephAs(service, 'osd', verb, id, sure)).stderr, `${service}: ${verb}`).toMatch(/denied/);
  }
  expect((await cephOsd(Number(id))).destroyed).toBe(false);
  expect((await cephAs('remover', 'osd', 'destroy', id, sure)).code).toBe(0);
  expect((await cephOsd(Number(id))).destroyed).toBe(true);
});

test.each([
  ['remover', `get secrets/${cephKeysName('remover')}`, 'yes'],
  ['health-monitor', 'get secrets/rook-ceph-mon', 'no'],
  ['health-monitor', `get secrets/${cephKeysName('remover')}`, 'no'],
  ['maintainer', `get secrets/${luksKeyName('a-claim')}`, 'yes'],
  ['maintainer', 'list secrets', 'no'],
  ['crypt-close', 'get secrets', 'no'],
  ['health-monitor', 'create jobs', 'no'],
  ['watcher', 'patch deployments', 'no'],
  ['provisioner', 'create jobs', 'yes'],
  ['provisioner', 'create jobs -n kube-system', 'no'],
  ['provisioner', 'delete deployments', 'no'],
  ['canary-controller', 'create deployments', 'no'],
  ['canary-controller', `create deployments -n ${serviceNamespace}`, 'yes'],
  ['audit', 'list pods', 'no'],
])('may the %s %s? %s', async (service, what, answer) => {
  const account = `--as=system:serviceaccount:${serviceNamespace}:spirula-${service}`;
  expect((await attempt(['kubectl', 'auth', 'can-i', account, ...what.split(' ')])).stdout).toBe(`${answer}\n`);
});

test("an agent may write its own node's status and no other, and nobody may ask in another's name", async () => {
  const pods = await kube.list(Pod, namespace, { app: 'spirula-agent' });
  const pod = must(
    pods.find(({ spec }) => spec.nodeName === 'n1'),
    'agent on n1',
  );
  const bound = ['--bound-object-kind=Pod', `--bound-object-name=${pod.metadata.name}`];
  const token = (await kubectl('create', 'token', 'spirula-agent', ...bound)).trim();
  const config = '/tmp/agent-kubeconfig';
  await writeFile(config, await kubectl('config', 'view', '--raw'));
  await kubectl('--kubeconfig', config, 'config', 'set-credentials', 'lab', '--token', token);
  vi.stubEnv('KUBECONFIG', config);
  const agent = Kube.fromEnvironment();
  vi.unstubAllEnvs();
  const write = async (node: string): Promise<OsdNode> =>
    agent.setStatus(OsdNode, await osdNode('main', node), { observedGeneration: 0 });
  expect((await write('n1')).spec.node).toBe('n1');
  await expect(write('n2')).rejects.toThrow('only the status of the node that it runs on');

  const metadata = { name: 'signed', namespace, annotations: { 'spirula.dev/requester': 'somebody-else' } };
  const spec = { cluster: 'main', action: 'Replace', target: { osds: [99] } };
  // The webhook writes the sender's own name into a new request, and the policy keeps it there.
  const signed = await kube.create(OsdOperation, { metadata, spec });
  expect(signed.metadata.annotations['spirula.dev/requester']).toBe('admin');
  await expect(
    kubectl('annotate', '--overwrite', 'osdoperation', 'signed', 'spirula.dev/requester=somebody-else'),
  ).rejects.toThrow('set to your own name');
  await kubectl('delete', 'osdoperation', 'signed');
});

test('a tap replays events, and can publish neither an event nor a hint', async () => {
  using tap = await forwardTap();
  const example = spawn('node', ['examples/tap.mjs'], { env: { ...process.env, ...tap.env } });
  onTestFinished(() => void example.kill());
  let printed = '';
  example.stdout.on('data', (text) => (printed += String(text)));
  await expect.poll(() => printed, { timeout: 60_000 }).toContain('dev.spirula.decision.node');

  for (const [name, value] of Object.entries(tap.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const bus = await Bus.connect(must(tap.env.SPIRULA_NATS_URL, 'address'), 'tap', { patient: false });
  onTestFinished(() => bus.close());
  const replay = async (): Promise<SpirulaEvent[]> => {
    const events = [];
    for await (const event of bus.tap({ since: new Date(0), follow: false })) events.push(event);
    return events;
  };
  const first = must((await replay())[0], 'event');
  await expect(bus.publish({ ...first, id: 'from-a-tap' })).rejects.toThrow(/Permissions Violation/i);
  await expect(bus.hint('remover', { kind: 'cluster', namespace, name: 'main' })).rejects.toThrow(
    /Permissions Violation/i,
  );
  expect((await replay()).map(({ id }) => id)).not.toContain('from-a-tap');
});

test('with a kubeconfig alone, the trail names whoever has changed the OsdCluster with kubectl', async () => {
  await kubectl(
    '--as=somebody',
    '--as-group=system:masters',
    'patch',
    'osdcluster',
    'main',
    '--type=merge',
    '-p',
    '{"spec":{"suspendOsds":[0]}}',
  );
  await kubectl('patch', 'osdcluster', 'main', '--type=merge', '-p', '{"spec":{"suspendOsds":null}}');
  const changes = (): Promise<string> => run(['env', '-u', 'SPIRULA_NATS_URL', 'spirula', 'audit', 'log', '--changes']);
  await expect
    .poll(changes, { timeout: 60_000, interval: 2000 })
    .toMatch(/somebody paused automation for osd\.0\..*admin resumed/s);

  // The webhook is not called for this name, so it is the policy that has to refuse a false claim.
  const unreviewed = ['--as=system:serviceaccount:spirula-system:spirula-test', '--as-group=system:masters'];
  const next = Number(await kubectl('get', 'osdcluster', 'main', '-o', 'jsonpath={.metadata.generation}')) + 1;
  const tryPause = (claim: string): Promise<string> => {
    const patch = { metadata: { annotations: { 'spirula.dev/changed-by': claim } }, spec: { suspend: true } };
    return kubectl(
      ...unreviewed,
      'patch',
      'osdcluster',
      'main',
      '--dry-run=server',
      '--type=merge',
      '-p',
      JSON.stringify(patch),
    ).catch(String);
  };
  expect(await tryPause(`${next} somebody`)).toContain('names another user');
  expect(await tryPause('999 somebody')).toContain('patched');
});

const osdPods = async (): Promise<string[]> =>
  (await kube.list(Pod, namespace, { app: 'spirula-osd' })).map(({ metadata }) => metadata.uid).toSorted();

/** The image of each pod, in every namespace, by the pod's name. */
async function imagesOfPods(): Promise<Map<string, string>> {
  const fields = '{range .items[*]}{.metadata.name} {.spec.containers[0].image}{"\\n"}{end}';
  const running = await kubectl('get', 'pods', '-A', '--field-selector=status.phase=Running', `-o=jsonpath=${fields}`);
  return new Map(
    running
      .trim()
      .split('\n')
      .map((line) => line.split(' ') as [string, string]),
  );
}

test('after a change to crypt-close alone, only its image is another, and only its pod is replaced', async () => {
  const before = await imagesOfPods();
  await helmUpgrade(
    await loadServiceImages({ 'apps/crypt-close/src/main.ts': ['await runWorker', 'console.log(); await runWorker'] }),
  );
  const after = await until('the old pod to go', async () => {
    const now = await imagesOfPods();
    return now.size <= before.size && now;
  });
  const added = [...after].filter(([name]) => !before.has(name));
  expect(added).toEqual([[expect.stringMatching(/^spirula-crypt-close-/), expect.stringContaining('/crypt-close:')]]);
  expect([...before.keys()].filter((name) => !after.has(name))).toEqual([
    expect.stringMatching(/^spirula-crypt-close-/),
  ]);
});

test('an upgrade to one image for all replaces every service and restarts no OSD', async () => {
  const before = { boots: await boots(), pods: await osdPods() };
  expect(before.pods).toHaveLength(3);
  await run(['node', 'infra/image/src/tree.ts']);
  const image = await loadImageOf(join(repository, 'dist/image'));
  const unset = { image: '' };
  await helmUpgrade({ image, agent: unset, services: Object.fromEntries(allServices.map((name) => [name, unset])) });
  const agentsRunIt = async (): Promise<boolean> =>
    (await kubectl('get', 'daemonsets', '-o', 'jsonpath={..containers[*].image}')).includes(image);
  // Well before the watcher's resync would see to it.
  await until('the agents to run it', agentsRunIt, { timeoutMs: 120_000 });
  for (const name of (await kubectl('get', 'daemonsets', '-o', 'name')).trim().split('\n'))
    await kubectl('rollout', 'status', name, '--timeout=5m');
  await untilReady('main', osdNodesOf.chart.length);
  const images = await system('get', 'deployments', '-o', 'jsonpath={..containers[*].image}');
  expect(new Set(images.split(' '))).toEqual(new Set([image]));
  expect({ boots: await boots(), pods: await osdPods() }).toEqual(before);
});

test('an uninstall leaves the OSDs running, and the next install goes on with the same audit log', async () => {
  const before = { boots: await boots(), pods: await osdPods() };
  const { events } = await copyAuditLog();
  await run(['helm', 'uninstall', 'spirula', '-n', serviceNamespace, '--wait', '--cascade=foreground']);
  expect(await servicePods()).toEqual([]);
  await client.write(5);
  await helmUpgrade();
  await untilReady('main', osdNodesOf.chart.length);
  expect({ boots: await boots(), pods: await osdPods() }).toEqual(before);
  expect((await copyAuditLog()).events.slice(0, events.length)).toEqual(events);
});
