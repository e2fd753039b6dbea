// Inside a lab without nodes: takes a simulated site of so many OSDs through its life, and prints the figures.
import { readFileSync } from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import { isFinal, OsdCluster, OsdOperation, reconcileStatusOf, reportIn, reportName } from '@spirula/api';
import { ConfigMap, Kube } from '@spirula/kube';
import { ask, deploy, describeLab, Hopeless, labNamespace as namespace, serviceNames, step, until } from '@spirula/lab';
import { pause } from '@spirula/runtime';
import { run } from '@spirula/runtime/exec';
import { type LargePgs, serviceFlags, SimulatedSite, writesSince } from '@spirula/sim/scale';
import pMap from 'p-map';
import { z } from 'zod';
import { median } from '../median.ts';
import { mapFile, perNode, racks, shapesFile } from './layout.ts';

const osds = Number(process.argv[2]);
const [idleMs, drainMs] = [65_000, 75_000];
/** The balancer begins this many moves every two seconds, and each takes five. */
const balancing = osds / 500;
const patiently = { timeoutMs: 3_600_000, everyMs: 250 };
/** Node's flags, as the chart sets them for a large cluster. */
const chartFlags = ['--max-semi-space-size=16', '--heap-growing-percent=30'];

const Pool = z.looseObject({
  pool: z.number(),
  size: z.number(),
  min_size: z.number(),
  pg_num: z.number(),
  type: z.number(),
});
const RealCeph = z.object({ shapes: z.record(z.string(), z.unknown()), dump: z.object({ pools: z.array(Pool) }) });

const kube = Kube.fromEnvironment();
const real = RealCeph.parse(JSON.parse(readFileSync(shapesFile, 'utf8')));
const site = new SimulatedSite(kube, real.shapes);
const cluster = (): Promise<OsdCluster | undefined> => kube.get(OsdCluster, namespace, 'main');

async function setUp(): Promise<void> {
  await site.monitors.listen();
  await deploy([...chartFlags, ...serviceFlags]);
  await until('the service account', () => run(['kubectl', 'get', 'serviceaccount', 'default', '-n', namespace]));
  for (const name of ['ceph-mon', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy'])
    await ask({ do: 'stop', name });
  const indexes = Array.from({ length: osds / perNode }).keys();
  await pMap(indexes, (index) => site.addNode(`node-${index}`, `r${index % racks}`, perNode), { concurrency: 8 });
  const sinceStart = (): string => readFileSync('/lab/logs/watcher.log', 'utf8').split('"starting"').at(-1) ?? '';
  await until('the watcher', () => sinceStart().includes('leading'), patiently);
}

async function untilSettled(version: string, count = osds): Promise<void> {
  const runs = (): boolean =>
    site.ceph.state.osds.filter((osd) => osd?.up && osd.boot?.version === version).length === count;
  await until(`Ceph ${version}`, runs, patiently);
  await until(
    'the OsdCluster to be Ready',
    async () => {
      const { metadata, status } = (await cluster()) ?? {};
      return (
        status?.up === count &&
        status.observedGeneration === metadata?.generation &&
        reconcileStatusOf(status)?.state === 'Ready'
      );
    },
    patiently,
  );
}

async function provision(): Promise<void> {
  await kube.create(OsdCluster, {
    metadata: { name: 'main', namespace },
    spec: {
      ceph: { rookCluster: 'rook-ceph' },
      image: 'ceph:v20.2.4',
      storage: { useAllNodes: true, deviceFilter: '^sd' },
    },
  });
  await untilSettled('20.2.4');
}

const operation = (name: string): Promise<OsdOperation | undefined> => kube.get(OsdOperation, namespace, name);
const untilPlaced = (pgs: LargePgs): Promise<unknown> =>
  until('the PGs', () => pgs.isSettled(4 * balancing), patiently);

async function untilPhase(name: string, wanted: string): Promise<void> {
  await until(
    `${name} to be ${wanted}`,
    async () => {
      const { phase, steps } = (await operation(name))?.status ?? {};
      if (phase !== wanted && isFinal(phase)) throw new Hopeless(`${name} is ${phase}: ${steps?.at(-1)?.message}`);
      return phase === wanted;
    },
    patiently,
  );
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return Math.round(performance.now() - began);
}

/** Waits for the PGs to be in place, and then makes moves slow enough for a drain to be watched. */
async function slowMovesDown(pgs: LargePgs): Promise<void> {
  await untilPlaced(pgs);
  pgs.moveMs = drainMs;
  await pause(2000);
}

async function timeOsdmaptool(pgs: LargePgs): Promise<number> {
  await writeFile(mapFile, await pgs.encoded);
  await using output = await open(`${mapFile}.out`, 'w');
  return await timed(() => run(['osdmaptool', mapFile, '--test-map-pgs-dump'], { outputFd: output.fd }));
}

/** Asks for an OSD to be replaced, and returns once it is out. */
async function requestReplacement(id: number): Promise<void> {
  const spec = { cluster: 'main', action: 'Replace', target: { osds: [id] } };
  await kube.create(OsdOperation, { metadata: { name: `replace-${id}`, namespace }, spec });
  await until(`osd.${id} to be out`, () => site.ceph.state.osds[id]?.in === false, { timeoutMs: 120_000, everyMs: 5 });
}

async function timeRequests(pgs: LargePgs): Promise<Record<string, number>> {
  const samples = [];
  for (const id of [1, 2, 3]) {
    await slowMovesDown(pgs);
    const osdmaptoolMs = await timeOsdmaptool(pgs);
    samples.push({ osdmaptoolMs, requestToOutMs: await timed(() => requestReplacement(id)) });
    await run([
      'kubectl',
      'patch',
      `osdoperation/replace-${id}`,
      '-n',
      namespace,
      '--type=merge',
      '-p',
      '{"spec":{"cancel":true}}',
    ]);
    pgs.moveMs = 2000;
    await untilPhase(`replace-${id}`, 'Cancelled');
  }
  return {
    osdmaptoolMs: median(samples.map(({ osdmaptoolMs }) => osdmaptoolMs)),
    requestToOutMs: median(samples.map(({ requestToOutMs }) => requestToOutMs)),
    requestToOutRatio: Number(median(samples.map((one) => one.requestToOutMs / one.osdmaptoolMs)).toFixed(2)),
  };
}

/** Replaces an OSD, and counts the bytes that Ceph sends in a minute of its drain. */
async function replace(pgs: LargePgs, id: number): Promise<Record<string, number>> {
  const { uuid = '', host = '' } = site.ceph.state.osds[id] ?? {};
  const name = `replace-${id}`;
  await slowMovesDown(pgs);
  await requestReplacement(id);
  await until('the drain', async () => (await operation(name))?.status.waiting?.reason === 'Recovering', patiently);
  await pause(8000);
  site.monitors.sent.clear();
  await pause(60_000);
  console.error(`  ${JSON.stringify(Object.fromEntries(site.monitors.sent))}`);
  const drainBytes = site.monitors.sent.values().reduce((sum, bytes) => sum + bytes);
  pgs.moveMs = 2000;
  await untilPhase(name, 'ReadyForSwap');
  site.swapDisk(host, uuid);
  await untilPhase(name, 'Completed');
  return { drainBytes };
}

async function removeNode(node: string): Promise<void> {
  const spec = { cluster: 'main', action: 'Remove', target: { node } };
  await kube.create(OsdOperation, { metadata: { name: 'remove', namespace }, spec });
  await untilPhase('remove', 'Completed');
}

async function drainNode(node: string): Promise<void> {
  await run(['kubectl', 'drain', node, '--ignore-daemonsets', '--delete-emptydir-data', '--timeout=600s']);
  const isAway = (): boolean => site.ceph.state.osds.every((osd) => osd?.host !== node || !osd.up);
  await until(`the OSDs of ${node} to be down`, isAway, patiently);
  await run(['kubectl', 'uncordon', node]);
  await untilSettled('20.2.4', osds - perNode);
}

async function statusMs(): Promise<number> {
  const sample = (): Promise<number> => timed(() => run(['node', 'dist/cli/main.mjs', 'status', '-n', namespace]));
  return median([await sample(), await sample(), await sample()]);
}

async function idleWrites(): Promise<number> {
  // Finished Jobs are still being deleted, and Ceph's figures of the new OSDs take a few minutes to reach the report.
  const isReported = async (): Promise<boolean> => {
    const report = reportIn((await kube.get(ConfigMap, namespace, reportName('main')))?.data);
    return (
      report?.osds.length === osds - perNode && report.osds.every((osd) => osd.sizeBytes && osd.latencyMs && osd.device)
    );
  };
  await Promise.all([pause(35_000), until('the report', isReported, { ...patiently, everyMs: 5000 })]);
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
  await untilSettled('20.2.5', osds - perNode);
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

await step(`Add ${osds / perNode} nodes`, setUp);
await take(`Provision ${osds} OSDs`, async () => ({ provisionMs: await timed(provision) }));
const pgs = await step('Make the pools', () => site.createPools(readFileSync(mapFile), real.dump.pools));
figures.pgs = pgs.count;
setInterval(() => pgs.balance(balancing, 5000), 2000);
// The smaller size is there to be compared with, and no figure at rest is compared.
const isLarge = osds > 1000;
/** A node's OSDs have consecutive ids, and those that are replaced are on the first node. */
const nthNode = (index: number): string => site.ceph.state.osds[index * perNode]?.host ?? '';
if (isLarge) {
  await take('Request and cancel three replacements', () => timeRequests(pgs));
  await take('Ask for the status', async () => ({ statusMs: await statusMs() }));
}
await take('Remove a node', async () => ({ removeNodeMs: await timed(() => removeNode(nthNode(1))) }));
if (isLarge) await take('Stay idle', async () => ({ idleWrites: await idleWrites() }));
await take('Replace an OSD', () => replace(pgs, 4));
await take('Drain a node', async () => ({ drainNodeMs: await timed(() => drainNode(nthNode(2))) }));
await take('Upgrade', upgrade);
await take('Read the peaks of memory', peaks);
process.stdout.write(`${JSON.stringify(figures)}\n`, () => process.exit(0));
