// Inside a lab without nodes: takes a simulated site of so many OSDs through its life, and prints the figures.
import { readFileSync } from 'node:fs';
import { isFinal, OsdCluster, OsdOperation, reconcileStatusOf } from '@spirula/api';
import { ConfigMap, Kube, retryOnConflict } from '@spirula/kube';
import { ask, deploy, describeLab, labNamespace as namespace, serviceNames, step, until } from '@spirula/lab';
import { pause } from '@spirula/runtime';
import { run } from '@spirula/runtime/exec';
import { serviceFlags, SimulatedSite, writesSince } from '@spirula/sim/scale';
import pMap from 'p-map';
import { median } from '../median.ts';

const osds = Number(process.argv[2]);
const [perNode, racks, pgs, idleMs] = [20, 10, 1024, 65_000];
const patiently = { timeoutMs: 3_600_000, everyMs: 250 };
/** As the chart has them under `tuning: speed`. */
const chartFlags = ['--max-semi-space-size=16', '--heap-growing-percent=60'];

const kube = Kube.fromEnvironment();
const site = new SimulatedSite(kube);
const cluster = (): Promise<OsdCluster | undefined> => kube.get(OsdCluster, namespace, 'main');

async function setUp(): Promise<void> {
  for (const name of ['kube-controller-manager', 'kube-scheduler', 'kube-proxy']) await ask({ do: 'stop', name });
  await site.listen();
  await deploy([...chartFlags, ...serviceFlags]);
  const indexes = Array.from({ length: osds / perNode }).keys();
  await pMap(indexes, (index) => site.addNode(`node-${index}`, `r${index % racks}`, perNode), { concurrency: 8 });
  const sinceStart = (): string => readFileSync('/lab/logs/watcher.log', 'utf8').split('"starting"').at(-1) ?? '';
  // The last process's words must be past.
  await pause(10_000);
  await until('the watcher', () => sinceStart().includes('leading'), patiently);
}

async function untilSettled(version: string): Promise<void> {
  const runs = (): boolean =>
    site.ceph.state.osds.length === osds &&
    site.ceph.state.osds.every((osd) => osd?.up && osd.boot?.version === version);
  await until(`Ceph ${version}`, runs, patiently);
  await until(
    'the OsdCluster to be Ready',
    async () => {
      const { metadata, status } = (await cluster()) ?? {};
      return (
        status?.up === osds &&
        status.observedGeneration === metadata?.generation &&
        reconcileStatusOf(status)?.state === 'Ready'
      );
    },
    patiently,
  );
}

async function provision(): Promise<{ from: number; to: number }> {
  const from = Date.now();
  await kube.create(OsdCluster, {
    metadata: { name: 'main', namespace },
    spec: {
      ceph: { rookCluster: 'rook-ceph' },
      image: 'ceph:v20.2.4',
      storage: { useAllNodes: true, deviceFilter: '^sd' },
    },
  });
  await untilSettled('20.2.4');
  return { from, to: Date.now() };
}

/** The operation is cancelled once the OSD is out. The manager hears nothing meanwhile, so that it gets no further. */
async function requestToOutMs(id: number): Promise<number> {
  const name = `replace-${id}`;
  const read = (): Promise<OsdOperation | undefined> => kube.get(OsdOperation, namespace, name);
  await until('clean PGs', () => site.ceph.isClean, patiently);
  await pause(2000);
  const began = performance.now();
  await kube.create(OsdOperation, {
    metadata: { name, namespace },
    spec: { cluster: 'main', action: 'Replace', target: { osds: [id] } },
  });
  await until(`osd.${id} to be out`, () => site.ceph.state.osds[id]?.in === false, { timeoutMs: 120_000, everyMs: 5 });
  const ms = performance.now() - began;
  site.ceph.deafUntil = Infinity;
  await retryOnConflict(async () => {
    const operation = await read();
    if (operation) await kube.patch(OsdOperation, operation, { spec: { cancel: true } });
  });
  site.ceph.deafUntil = 0;
  await until(`${name} to end`, async () => isFinal((await read())?.status.phase), patiently);
  await untilSettled('20.2.4');
  return ms;
}

/** A change to the monitors' ConfigMap sends the hints of a resync. */
async function resync(): Promise<void> {
  const endpoints = await kube.get(ConfigMap, namespace, 'rook-ceph-mon-endpoints');
  if (!endpoints) throw new Error("The monitors' ConfigMap is gone");
  await kube.patch(ConfigMap, endpoints, { metadata: { annotations: { touched: String(Date.now()) } } });
}

async function duringResync(id: number): Promise<number> {
  return (await Promise.all([requestToOutMs(id), pause(1900).then(resync)]))[0];
}

async function statusMs(): Promise<number> {
  const began = performance.now();
  await run(['node', 'dist/cli/main.mjs', 'status', '-n', namespace]);
  return performance.now() - began;
}

async function middleOf(count: number, sample: (index: number) => Promise<number>): Promise<number> {
  return Math.round(median(await pMap(Array.from({ length: count }).keys(), sample, { concurrency: 1 })));
}

async function idleWrites(): Promise<number> {
  // Finished Jobs, and the health of the new OSDs, are still being seen to.
  await pause(35_000);
  const from = Date.now();
  await pause(idleMs);
  return writesSince(from);
}

async function upgrade(): Promise<Record<string, number>> {
  const began = Date.now();
  await run([
    'kubectl',
    'patch',
    'osdcluster/main',
    '-n',
    namespace,
    '--type=merge',
    '-p',
    '{"spec":{"image":"ceph:v20.2.5"}}',
  ]);
  await untilSettled('20.2.5');
  return { upgradeMs: Date.now() - began, waves: (await cluster())?.status.update?.waves ?? 0, failureDomains: racks };
}

async function peaks(): Promise<Record<string, number>> {
  const own = (await describeLab()).processes.filter(({ name }) => serviceNames.includes(name));
  const all = own.map(({ name, pid }) => {
    const kiB = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
    return [`${name.replace(/-(.)/, (_, letter: string) => letter.toUpperCase())}MiB`, Math.ceil(kiB / 1024)] as const;
  });
  return { maxRssMiB: Math.max(...all.map(([, miB]) => miB)), ...Object.fromEntries(all) };
}

const figures: Record<string, number> = { osds };
async function take(title: string, work: () => Promise<Record<string, number>>): Promise<void> {
  const own = await step(title, work);
  console.error(`  ${JSON.stringify(own)}`);
  Object.assign(figures, own);
}

function finish(): Promise<never> {
  return new Promise(() => process.stdout.write(`${JSON.stringify(figures)}\n`, () => process.exit(0)));
}

await step(`Add ${osds / perNode} nodes`, setUp);
const { from, to } = await step(`Provision ${osds} OSDs`, provision);
figures.provisionMs = to - from;
if (process.argv.includes('--provision-only')) await finish();
site.ceph.createPool(pgs);
await take('Stay idle', async () => ({ idleWrites: await idleWrites() }));
await take('Ask for the status', async () => ({ statusMs: await middleOf(3, statusMs) }));
const used = [...new Set(site.ceph.state.pgs.flatMap(({ report }) => report.up))];
await take('Request replacements', async () => ({
  requestToOutMs: await middleOf(3, (index) => requestToOutMs(used[index] ?? 0)),
  requestToOutInResyncMs: await middleOf(3, (index) => duringResync(used[3 + index] ?? 0)),
}));
await take('Ask for the status in a resync', async () => ({
  statusInResyncMs: await resync().then(() => middleOf(3, statusMs)),
}));
await take('Upgrade', upgrade);
await take('Read the peaks of memory', peaks);
for (const name of serviceNames) await ask({ do: 'stop', name });
site.stop();
await finish();
