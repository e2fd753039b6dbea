import { agentCommand, agentPaths, apps, closeJobName, OsdOperation } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { announce, type Context } from '@spirula/controller';
import { Job, osdJob } from '@spirula/kube';
import type { Step } from './decide.ts';
import type { Observation } from './observe.ts';

export async function act(
  context: Context,
  { facts: { operation }, osds, image }: Observation,
  step: Step,
): Promise<Outcome | undefined> {
  const { kube } = context;
  switch (step.kind) {
    case 'done':
      return 'done';
    case 'wait':
      return { againInMs: step.retryMs };
    case 'createJob': {
      const { targetOsd, deployment } = osds[step.index] ?? {};
      if (!targetOsd || !deployment) break;
      const job = {
        name: closeJobName(targetOsd.id, operation.metadata.uid),
        app: apps.cryptClose,
        container: { name: 'close', command: agentCommand(agentPaths.copy, 'close') },
        withClaims: false,
        node: targetOsd.node,
        image,
      };
      await kube.ensure(Job, osdJob(operation, deployment, job));
      break;
    }
    case 'deleteJob': {
      const job = osds[step.index]?.job.job;
      if (job) await kube.remove(Job, job);
      break;
    }
    case 'record':
      await kube.setStatus(OsdOperation, operation, { cryptClose: step.cryptClose });
      for (const { id, uuid, node } of step.cryptClose.state === 'Closed'
        ? osds.map(({ targetOsd }) => targetOsd)
        : []) {
        await announce(context, {
          on: [OsdOperation, operation],
          subject: 'osd',
          reason: 'Closed',
          message: `The dm-crypt mappings of osd.${id} on ${node} are gone.`,
          cluster: operation.spec.cluster,
          operation: operation.metadata.name,
          osd: id,
          uuid,
          node,
        });
      }
  }
  return undefined;
}
