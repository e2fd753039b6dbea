import {
  agentCommand,
  agentPaths,
  annotations,
  apps,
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
import type { Key, Outcome } from '@spirula/bus';
import { Deployment, Job, type JobRun, type Kube, observeJob, osdJob, Pod, podsLeft } from '@spirula/kube';
import { announce, type Context } from '@spirula/service';
import { deciders } from './deciders.ts';

interface Seen {
  targetOsd: TargetOsd;
  /** The OSD's Deployment. It is present only if the operation holds it, and it is scaled to zero with no pod left. */
  deployment?: Deployment;
  job: JobRun;
}

async function observe(kube: Kube, { metadata, spec }: OsdOperation, targetOsd: TargetOsd): Promise<Seen> {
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

/** Takes one step, and asks for another reconcile at once if the step changed something. */
export async function reconcile(context: Context, { namespace, name }: Key): Promise<Outcome> {
  const { kube } = context;
  const operation = await kube.get(OsdOperation, namespace, name);
  const targetOsds = operation?.status.osds?.filter(needsClose) ?? [];
  if (!operation || targetOsds.length === 0) return 'done';
  const [cluster, seen] = await Promise.all([
    kube.get(OsdCluster, namespace, operation.spec.cluster),
    Promise.all(targetOsds.map((targetOsd) => observe(kube, operation, targetOsd))),
  ]);

  const step = deciders.close({
    now: Date.now(),
    operation,
    paused: !cluster || operation.spec.paused === true || targetOsds.some(({ id }) => isPaused(cluster, id)),
    stopped: seen.every(({ deployment }) => deployment),
    jobs: seen.map(({ job }) => job),
  });
  switch (step.kind) {
    case 'done':
      return 'done';
    case 'wait':
      return { againInMs: step.retryMs };
    case 'createJob': {
      const { targetOsd, deployment } = seen[step.index] ?? {};
      if (!targetOsd || !deployment) break;
      const job = {
        name: closeJobName(targetOsd.id, operation.metadata.uid),
        app: apps.cryptClose,
        container: { name: 'close', command: agentCommand(agentPaths.copy, 'close') },
        withClaims: false,
        node: targetOsd.node,
        image: cluster?.status.image,
      };
      await kube.ensure(Job, osdJob(operation, deployment, job));
      break;
    }
    case 'deleteJob': {
      const job = seen[step.index]?.job.job;
      if (job) await kube.remove(Job, job);
      break;
    }
    case 'record':
      await kube.setStatus(OsdOperation, operation, { cryptClose: step.cryptClose });
      for (const { id, uuid, node } of step.cryptClose.state === 'Closed' ? targetOsds : []) {
        await announce(context, {
          on: [OsdOperation, operation],
          subject: 'osd',
          reason: 'Closed',
          message: `The dm-crypt mappings of osd.${id} on ${node} are gone.`,
          cluster: operation.spec.cluster,
          operation: name,
          osd: id,
          uuid,
          node,
        });
      }
  }
  return { againInMs: 0 };
}
