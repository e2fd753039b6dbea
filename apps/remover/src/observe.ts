import {
  annotations,
  closeJobName,
  deploymentName,
  isFinal,
  isIrreversible,
  OsdCluster,
  OsdNode,
  osdNodeName,
  OsdOperation,
  osdSelector,
  recordOf,
  wantsCancel,
} from '@spirula/api';
import { type Ceph, type Connections, drainOf } from '@spirula/ceph';
import { Deployment, deploymentTrouble, type Kube, observeJob, Pod, podsLeft } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import type { CephFacts, Facts, Workload } from './facts.ts';

export interface Observation {
  facts: Facts;
  deployment?: Deployment;
  ceph?: Ceph;
}

/** Reads everything afresh. The OSD map comes last, so that the uuid is checked just before any act. */
export async function observe(kube: Kube, connections: Connections, operation: OsdOperation): Promise<Observation> {
  const { metadata, spec, status } = operation;
  const { namespace } = metadata;
  const [id = 0] = spec.target.osds;
  const [subject] = status.osds ?? [];
  const [cluster, deployment] = await Promise.all([
    kube.get(OsdCluster, namespace, spec.cluster),
    kube.get(Deployment, namespace, deploymentName(spec.cluster, id)),
  ]);
  const workload = deployment && (await workloadOf(kube, operation, deployment));
  const node =
    workload?.record.node === undefined
      ? undefined
      : await kube.get(OsdNode, namespace, osdNodeName(spec.cluster, workload.record.node));
  const closing =
    status.phase === 'Cancelling' &&
    subject !== undefined &&
    (await observeJob(kube, namespace, closeJobName(id, metadata.uid))).state !== 'Absent';

  const known = { now: Date.now(), operation, cluster, workload, node, closing };
  if (!cluster || isFinal(status.phase))
    return { facts: { ...known, ceph: { unreachable: 'Ceph was not asked.' } }, deployment };
  try {
    const { ceph } = await connections.to(cluster);
    return { facts: { ...known, ceph: await askCeph(ceph, operation) }, deployment, ceph };
  } catch (error) {
    return { facts: { ...known, ceph: { unreachable: messageOf(error) } }, deployment };
  }
}

async function workloadOf(
  kube: Kube,
  { metadata, spec }: OsdOperation,
  deployment: Deployment,
): Promise<Workload | undefined> {
  const record = recordOf(deployment);
  if (!record) return undefined;
  const pods = await kube.list(Pod, metadata.namespace, osdSelector(spec.cluster, record.id));
  const name = deployment.metadata.annotations[annotations.heldBy];
  const holder = name === undefined ? undefined : await kube.get(OsdOperation, metadata.namespace, name);
  return {
    record,
    replicas: deployment.spec.replicas,
    holder: name === undefined ? undefined : { name, running: holder !== undefined && !isFinal(holder.status.phase) },
    readyForSwap: annotations.readyForSwap in deployment.metadata.annotations,
    pods: podsLeft(deployment, pods),
    podTrouble: deploymentTrouble(deployment, pods),
  };
}

async function askCeph(ceph: Ceph, operation: OsdOperation): Promise<CephFacts> {
  const { spec, status } = operation;
  const [id = 0] = spec.target.osds;
  const find = async (): Promise<CephFacts & { pgCount: number }> => {
    const { epoch, osds, pools } = await ceph.osdMap();
    return {
      epoch,
      osd: osds.find((osd) => osd.id === id),
      pgCount: pools.reduce((sum, pool) => sum + pool.pg_num, 0),
    };
  };
  const first = await find();
  const [subject] = status.osds ?? [];
  // A cancel must work without a manager, and only the manager has statistics.
  const cancelling = status.phase === 'Cancelling' || (wantsCancel(operation) && !isIrreversible(status.phase));
  if (!subject || !first.osd || first.osd.in || first.osd.destroyed || cancelling) return first;

  const [dump, listed] = await Promise.all([ceph.pgs(), ceph.safeToDestroy(id)]);
  const last = await find();
  const drain = drainOf(dump, id, subject.outEpoch ?? last.epoch);
  return { ...last, safety: { listed, drain, unreported: Math.max(0, last.pgCount - dump.pg_stats.length) } };
}
