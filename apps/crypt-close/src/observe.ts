import {
  annotations,
  closeJobName,
  deploymentName,
  isPaused,
  needsClose,
  OsdCluster,
  OsdOperation,
  osdSelector,
  recordOf,
  type TargetOsd,
} from '@spirula/api';
import type { Context } from '@spirula/controller';
import { Deployment, type JobRun, type Kube, observeJob, Pod, podsLeft } from '@spirula/kube';
import type { Facts } from './decide.ts';

interface Seen {
  targetOsd: TargetOsd;
  /** The OSD's Deployment. It is present only if the operation holds it, and it is scaled to zero with no pod left. */
  deployment?: Deployment;
  job: JobRun;
}

export interface Observation {
  facts: Facts;
  osds: Seen[];
  /** The Ceph image that the cluster's OSDs are known to run on. */
  image?: string;
}

async function observeOsd(kube: Kube, { metadata, spec }: OsdOperation, targetOsd: TargetOsd): Promise<Seen> {
  const { namespace, name, uid } = metadata;
  const [deployment, job] = await Promise.all([
    kube.get(Deployment, namespace, deploymentName(spec.cluster, targetOsd.id)),
    observeJob(kube, namespace, closeJobName(targetOsd.id, uid)),
  ]);
  const stopped =
    deployment?.metadata.annotations[annotations.heldBy] === name &&
    recordOf(deployment)?.uuid === targetOsd.uuid &&
    deployment.spec.replicas === 0 &&
    podsLeft(deployment, await kube.list(Pod, namespace, osdSelector(spec.cluster, targetOsd.id))) === 0;
  return { targetOsd, deployment: stopped ? deployment : undefined, job };
}

export async function observe({ kube }: Context, operation: OsdOperation): Promise<Observation> {
  const { metadata, spec, status } = operation;
  const targetOsds = status.osds?.filter(needsClose) ?? [];
  const [cluster, osds] = await Promise.all([
    kube.get(OsdCluster, metadata.namespace, spec.cluster),
    Promise.all(targetOsds.map((targetOsd) => observeOsd(kube, operation, targetOsd))),
  ]);
  const facts = {
    now: Date.now(),
    operation,
    paused: !cluster || spec.paused === true || targetOsds.some(({ id }) => isPaused(cluster, id)),
    stopped: osds.every(({ deployment }) => deployment),
    jobs: osds.map(({ job }) => job),
  };
  return { facts, osds, image: cluster?.status.image };
}
