import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  deploymentName,
  isFinal,
  type NodeOsd,
  OsdCluster,
  OsdNode,
  osdNodeName,
  OsdOperation,
  osdSelector,
  ownLabels,
  type ReconcileStatus,
  reconcileStatusOf,
  type UpdateStatus,
} from '@spirula/api';
import { Ceph, type CephOsd, Rados } from '@spirula/ceph';
import { allPgs } from '@spirula/ceph/fixtures';
import { Deployment, Kube, Pod } from '@spirula/kube';
import { hasRook, Hopeless, labNamespace as namespace, logs, monitor, Progress, until } from '@spirula/lab';
import { attempt, run, type RunResult } from '@spirula/runtime/exec';
import { followingRook } from './admin-connection.ts';

// The lab as a scenario sees it. Importing this connects to it, so it works only inside the lab.

export { namespace };
export const kube = Kube.fromEnvironment();
export const adminKey = await run(['ceph', 'auth', 'get-key', 'client.admin']);
const rados = hasRook()
  ? followingRook()
  : await Rados.connect({ monHost: `[v2:${monitor}]`, user: 'client.admin', key: adminKey });
export const ceph = new Ceph(rados);

export const spirula = (...args: string[]): Promise<RunResult> => attempt(['spirula', ...args], { timeoutMs: 600_000 });
export const kubectl = (...args: string[]): Promise<string> => run(['kubectl', ...args]);
export const cephCli = async (...args: string[]): Promise<string> => (await run(['ceph', ...args])).trim();

export async function removePools(...pools: string[]): Promise<void> {
  await cephCli('config', 'set', 'mon', 'mon_allow_pool_delete', 'true');
  for (const pool of pools) await cephCli('osd', 'pool', 'rm', pool, pool, '--yes-i-really-really-mean-it');
}

export function must<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`The lab has no ${what}`);
  return value;
}

export const clusterNamed = async (name: string): Promise<OsdCluster> =>
  must(await kube.get(OsdCluster, namespace, name), name);
export const osdNode = async (cluster: string, node: string): Promise<OsdNode> =>
  must(await kube.get(OsdNode, namespace, osdNodeName(cluster, node)), node);
export const cephOsd = async (id: number): Promise<CephOsd> =>
  must(
    (await ceph.osdMap()).osds.find((osd) => osd.id === id),
    `osd.${id}`,
  );
export const deploymentOf = async (cluster: string, id: number): Promise<Deployment> =>
  must(await kube.get(Deployment, namespace, deploymentName(cluster, id)), `Deployment for osd.${id}`);

export async function osdsOf(cluster: string): Promise<NodeOsd[]> {
  return (await kube.list(OsdNode, namespace, ownLabels(cluster))).flatMap(({ status }) => status.osds ?? []);
}

export async function untilReady(name: string, osds: number): Promise<void> {
  await until(`${name} to be Ready with ${osds} OSDs`, async () => {
    const { metadata, status } = await clusterNamed(name);
    const reconcileStatus = reconcileStatusOf(status);
    if (status.observedGeneration === metadata.generation && reconcileStatus?.state === 'Ready' && status.up === osds)
      return true;
    throw new Progress(`${status.up} are up. ${reconcileStatus?.message}`);
  });
}

export async function untilOperation(
  name: string,
  what: string,
  reached: (status: OsdOperation['status']) => boolean,
): Promise<OsdOperation> {
  const probe = async (): Promise<OsdOperation> => {
    const operation = must(await kube.get(OsdOperation, namespace, name), name);
    if (reached(operation.status)) return operation;
    const { phase } = operation.status;
    throw new (isFinal(phase) ? Hopeless : Progress)(`it is ${phase}. ${reconcileStatusOf(operation.status)?.message}`);
  };
  return until(`${name} to be ${what}`, probe, { everyMs: 200 });
}

export const untilPhase = (name: string, phase: string): Promise<OsdOperation> =>
  untilOperation(name, phase, (status) => status.phase === phase);
export const untilWaiting = (name: string, reason: string): Promise<OsdOperation> =>
  untilOperation(name, reason, (status) => status.waiting?.reason === reason);

/** Asks for a replacement as YAML would, and returns the operation's name. */
export async function requestReplace(id: number, spec: object = {}): Promise<string> {
  const manifest = {
    metadata: { generateName: 'test-', namespace },
    spec: { cluster: 'main', action: 'Replace', target: { osds: [id] }, ...spec },
  };
  return (await kube.create(OsdOperation, manifest)).metadata.name;
}

/** Requests the removal of an OSD, and returns the operation's name. */
export const requestRemove = (id: number, spec: object = {}): Promise<string> =>
  requestReplace(id, { action: 'Remove', ...spec });

export const amend = (name: string, spec: object): Promise<string> =>
  kubectl('patch', 'osdoperation', name, '--type=merge', '-p', JSON.stringify({ spec }));

/** Runs the CLI, and returns what it printed. Throws unless it succeeds. */
export const succeed = (...args: string[]): Promise<string> => run(['spirula', ...args], { timeoutMs: 600_000 });

export const weightOf = (id: number): Promise<number | undefined> => ceph.crushWeight(id);

/** Keeps the pod of one of the main cluster's OSDs from going, until the returned function is called. */
export async function holdPod(id: number): Promise<() => Promise<string>> {
  const [pod] = await kube.list(Pod, namespace, osdSelector('main', id));
  const setFinalizers = (finalizers: string[]): Promise<string> =>
    kubectl(
      'patch',
      'pod',
      must(pod, 'pod').metadata.name,
      '--type=merge',
      '-p',
      JSON.stringify({ metadata: { finalizers } }),
    );
  await setFinalizers(['spirula.dev/test']);
  return () => setFinalizers([]);
}

/** Runs `work` while an OSD of the main cluster is down and still in. */
export async function whileDown<T>(id: number, work: () => Promise<T>): Promise<T> {
  await succeed('pause', `osd.${id}`, '--cluster', 'main');
  await kubectl('scale', 'deployment', deploymentName('main', id), '--replicas=0');
  try {
    await until(`osd.${id} to be down`, async () => !(await cephOsd(id)).up);
    await until('the PGs to have peered', async () =>
      (await allPgs(ceph)).pg_stats.every(
        ({ state, acting }) => !/peering|stale|activating/.test(state) && !acting.includes(id),
      ),
    );
    return await work();
  } finally {
    await succeed('resume', `osd.${id}`, '--cluster', 'main');
  }
}

async function pgCounts(): Promise<{ total: number; clean: number }> {
  const [{ pools, osds }, { pg_stats }] = await Promise.all([ceph.osdMap(), allPgs(ceph)]);
  // A PG that has not reported since the last OSD came up does not know yet whether it must move.
  const lastBoot = Math.max(...osds.map(({ upFrom }) => upFrom));
  const clean = pg_stats.filter(
    ({ state, reported_epoch }) => /^active\+clean(\+scrubbing(\+deep)?)?$/.test(state) && reported_epoch >= lastBoot,
  );
  return { total: pools.reduce((sum, pool) => sum + pool.pg_num, 0), clean: clean.length };
}

export function untilClean(): Promise<{ total: number; clean: number }> {
  return until('every PG to be clean', async () => {
    const counts = await pgCounts();
    return counts.clean === counts.total && counts;
  });
}

/** The destroys of an id that the monitor has carried out, from its own audit log. */
export function destroysOf(id: number): number {
  const lines = readFileSync(join(logs, 'ceph-mon.log'), 'utf8').split('\n');
  const done = new RegExp(`log_channel\\(audit\\).*"osd destroy-actual", ?"id": ?${id}\\b.*: finished`);
  return lines.filter((line) => done.test(line)).length;
}

/** Runs `work` while Ceph recovers nothing, so that a drain stays unfinished. */
export async function withoutRecovery<T>(work: () => Promise<T>): Promise<T> {
  const setAll = async (verb: string): Promise<void> => {
    for (const key of ['norecover', 'nobackfill']) await rados.send('mon', { prefix: `osd ${verb}`, key });
  };
  await setAll('set');
  try {
    return await work();
  } finally {
    await setAll('unset');
  }
}

/** What an OSD last told Ceph about itself. */
export async function metadataOf(id: number): Promise<Record<string, string>> {
  return JSON.parse(await cephCli('osd', 'metadata', String(id))) as Record<string, string>;
}

export const patchSpec = (kind: string, name: string, spec: object): Promise<string> =>
  kubectl('patch', kind, name, '--type=merge', '-p', JSON.stringify({ spec }));
export const changeMain = (spec: object): Promise<string> => patchSpec('osdcluster', 'main', spec);

/** Waits until the main cluster's update has this reason for the current spec, and returns its status. */
export function untilUpdate(reason: string, timeoutMs = 300_000): Promise<UpdateStatus & ReconcileStatus> {
  const probe = async (): Promise<UpdateStatus & ReconcileStatus> => {
    const { metadata, status } = await clusterNamed('main');
    const reconcileStatus = reconcileStatusOf(status.update ?? {});
    if (reconcileStatus?.reason === reason && status.update?.observedGeneration === metadata.generation)
      return { ...status.update, ...reconcileStatus };
    throw new Error(`it is ${reconcileStatus?.reason}. ${reconcileStatus?.message}`);
  };
  return until(`the update to be ${reason}`, probe, { timeoutMs });
}

/** The epoch in which each OSD last booted, by id. */
export async function boots(): Promise<Map<number, number>> {
  return new Map((await ceph.osdMap()).osds.map(({ id, upFrom }) => [id, upFrom]));
}

export const withNoout = async (): Promise<number[]> =>
  (await ceph.osdMap()).osds.filter(({ noout }) => noout).map(({ id }) => id);
