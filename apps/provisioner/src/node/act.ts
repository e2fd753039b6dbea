import {
  annotations,
  osdNames,
  OsdNode,
  type OsdNodeStatus,
  type ReconcileStatus,
  recordOf,
  statusFor,
} from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { announce, type EventReport } from '@spirula/controller';
import { nameDisk } from '@spirula/disks';
import { BareDeployment, Job } from '@spirula/kube';
import {
  deleteAgentJob,
  nodePrepareJob,
  overrideFor,
  putBootstrapKey,
  putConnection,
  startAgentJob,
} from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { actOnOsd, deployAll } from '../deploy.ts';
import { hostnameIn, type NodeQuestion, type NodeStep } from './facts.ts';
import { locateJobOf } from './locate.ts';
import type { NodeObservation, NodeSubject } from './observe.ts';

export function setReconcileStatus(
  { kube }: Provisioner,
  { scope, node }: NodeSubject,
  reconcileStatus: ReconcileStatus,
  fields: OsdNodeStatus = {},
): Promise<OsdNode> {
  const common = statusFor(reconcileStatus, node.status, node.metadata.generation, new Date());
  return kube.setStatus(OsdNode, node, { ...fields, ...common, clusterGeneration: scope.cluster.metadata.generation });
}

export async function act(
  context: Provisioner,
  observation: NodeObservation,
  step: Exclude<NodeStep, NodeQuestion>,
): Promise<Outcome | undefined> {
  const { kube } = context;
  const { scope, node, facts, view } = observation;
  const hostname = hostnameIn(facts);
  const recordEvent = (
    event: Pick<EventReport, 'reason' | 'message' | 'warning' | 'osd' | 'osds' | 'uuid'>,
  ): Promise<void> =>
    announce(context, { on: [OsdNode, node], subject: 'node', cluster: scope.name, node: node.spec.node, ...event });

  switch (step.kind) {
    case 'settle':
      await setReconcileStatus(context, observation, step.reconcileStatus, step.fields);
      return step.retryMs === undefined ? 'done' : { againInMs: step.retryMs };
    case 'deploy':
      await deployAll(context, scope, view, [step, ...step.beside]);
      break;
    case 'createLocateJob':
      await startAgentJob(kube, scope, locateJobOf(facts));
      break;
    case 'recordLocate':
      await kube.setStatus(OsdNode, node, { located: step.located });
      await deleteAgentJob(kube, scope, locateJobOf(facts));
      break;
    case 'recover': {
      await kube.setStatus(OsdNode, node, step.fields);
      const message = `Found ${osdNames(step.ids)} again by the labels on the disks of ${node.spec.node}.`;
      await recordEvent({ reason: 'Recovered', message, osds: step.ids });
      break;
    }
    case 'relabel': {
      const moved = new Map(step.records.map((record) => [record.uuid, record]));
      // The Deployments are patched first, because their records take precedence over the OsdNode's.
      for (const deployment of facts.osds.flatMap((osd) => osd.deployment ?? [])) {
        const record = moved.get(recordOf(deployment)?.uuid ?? '');
        const metadata = { annotations: { [annotations.osd]: JSON.stringify(record) } };
        if (record) await kube.patch(BareDeployment, deployment, { metadata });
      }
      const osds = node.status.osds?.map((osd) => ({ ...osd, ...moved.get(osd.uuid) }));
      await kube.setStatus(OsdNode, node, { osds, surveyedFor: step.token });
      break;
    }
    case 'scale':
      await actOnOsd(context, scope, view, step);
      break;
    case 'record': {
      await kube.setStatus(OsdNode, node, step.fields);
      const { prepare } = step.fields;
      for (const { state, disk, message } of prepare?.finishedAt === undefined ? [] : prepare.items) {
        if (message !== undefined)
          await recordEvent({
            reason: `Prepare${state}`,
            warning: true,
            message: `${nameDisk(node.status, disk)}: ${message}`,
          });
      }
      break;
    }
    case 'createJob': {
      const [override] = await Promise.all([
        overrideFor(kube, scope.namespace, hostname),
        putConnection(kube, scope, view),
        putBootstrapKey(kube, scope, view),
      ]);
      await kube.ensure(Job, nodePrepareJob(scope, step.prepare.job, node, hostname, override));
      await recordEvent({
        reason: 'Preparing',
        message: `Preparing ${step.prepare.items.map(({ disk }) => nameDisk(node.status, disk)).join(', ')}.`,
      });
      break;
    }
    case 'clearReuse':
      await kube.patch(OsdNode, node, { spec: { reuse: null } });
      break;
    case 'deleteJob':
      if (facts.job.job) await kube.remove(Job, facts.job.job, 'Background');
      break;
    case 'purgeNew':
      await view.ceph.purgeNew(step.id);
      await recordEvent({
        reason: 'IdFreed',
        message: `osd.${step.id} came from a failed prepare and never ran. Its id and keys are gone.`,
        osd: step.id,
        uuid: step.uuid,
      });
  }
  return undefined;
}
