import { OsdNode, type OsdNodeStatus, reconcileStatusOf } from '@spirula/api';
import { reconciler } from '@spirula/controller';
import { loadScope } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { deciders } from '../deciders.ts';
import { act, setReconcileStatus } from './act.ts';
import type { NodeStep } from './facts.ts';
import { answer, type NodeObservation, type NodeSubject, observe } from './observe.ts';

const osdsIn = ({ osds = [] }: OsdNodeStatus): string => String(osds.map(({ uuid, state }) => [uuid, state]));

/** Prepares the disks of one storage node, and keeps a Deployment for each of its OSDs. */
export const reconcileNode = reconciler<{
  context: Provisioner;
  subject: NodeSubject;
  observation: NodeObservation;
  step: NodeStep;
}>({
  async load(context, { namespace, name }) {
    const node = await context.kube.get(OsdNode, namespace, name);
    const scope = node && (await loadScope(context, namespace, node.spec.cluster));
    return node && scope && { node, scope };
  },
  observe,
  // Every node is hinted in each resync, and most of them stay as they are.
  glance: {
    isDue: ({ node }) => reconcileStatusOf(node.status)?.state === 'Ready',
    onlyWaits: (step, { node }) =>
      step.kind === 'settle' && step.reconcileStatus.state === 'Ready' && osdsIn(step.fields) === osdsIn(node.status),
  },
  decide: deciders.node,
  answer,
  act,
  report: setReconcileStatus,
});
