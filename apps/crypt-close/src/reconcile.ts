import {
  annotations,
  closeJobName,
  deploymentName,
  isPaused,
  OsdCluster,
  OsdOperation,
  osdSelector,
  recordOf,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { Deployment, Job, observeJob, Pod, podsLeft } from '@spirula/kube';
import { announce, type Context } from '@spirula/service';
import { decide } from './decide.ts';
import { closeJob } from './job.ts';

/** Takes one step, and asks for another look at once if it changed something. */
export async function reconcile(context: Context, { namespace, name }: Key): Promise<Outcome> {
  const { kube } = context;
  const operation = await kube.get(OsdOperation, namespace, name);
  const subject = operation?.status.osds?.[0];
  if (!operation || !subject) return 'done';
  const { cluster: clusterName } = operation.spec;
  const [cluster, deployment, job] = await Promise.all([
    kube.get(OsdCluster, namespace, clusterName),
    kube.get(Deployment, namespace, deploymentName(clusterName, subject.id)),
    observeJob(kube, namespace, closeJobName(subject.id, operation.metadata.uid)),
  ]);
  const stopped =
    deployment?.metadata.annotations[annotations.heldBy] === name &&
    recordOf(deployment)?.uuid === subject.uuid &&
    deployment.spec.replicas === 0 &&
    podsLeft(deployment, await kube.list(Pod, namespace, osdSelector(clusterName, subject.id))) === 0;

  const step = decide({ now: Date.now(), operation, paused: !cluster || isPaused(cluster, subject.id), stopped, job });
  switch (step.kind) {
    case 'done':
      return 'done';
    case 'wait':
      return { againInMs: step.retryMs };
    case 'createJob':
      if (deployment) await kube.ensure(Job, closeJob(operation, subject, deployment));
      break;
    case 'deleteJob':
      if (job.job) await kube.remove(Job, job.job);
      break;
    case 'record':
      await kube.setStatus(OsdOperation, operation, { cryptClose: step.cryptClose });
      if (step.cryptClose.state !== 'Closed') break;
      await announce(context, {
        on: [OsdOperation, operation],
        subject: 'osd',
        reason: 'Closed',
        message: `The dm-crypt mappings of osd.${subject.id} on ${subject.node} are gone.`,
        cluster: clusterName,
        operation: name,
        osd: subject.id,
        uuid: subject.uuid,
        node: subject.node,
      });
  }
  return { againInMs: 0 };
}
