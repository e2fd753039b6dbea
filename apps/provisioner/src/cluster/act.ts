import {
  OsdCluster,
  OsdNode,
  osdNodeName,
  OsdOperation,
  ownLabels,
  type ReconcileStatus,
  reconcileStatusOf,
  stalled,
  statusFor,
} from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { CephError } from '@spirula/ceph';
import { DaemonSet } from '@spirula/kube';
import {
  agentDaemonSet,
  type PendingStretch,
  put,
  putConnection,
  putNetworkPolicies,
  putRelay,
  stretchRule,
} from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { recordEvent } from '../events.ts';
import type { ClusterPlan, ClusterStep } from './decide.ts';
import type { ClusterObservation, ClusterSubject } from './observe.ts';
import { summarise } from './summary.ts';

export async function act(
  context: Provisioner,
  observation: ClusterObservation,
  step: Exclude<ClusterStep, { kind: 'ask' }>,
): Promise<Outcome> {
  await putConnection(context.kube, observation.scope, observation.view);
  const trouble = (step.kind === 'apply' ? await apply(context, observation, step) : undefined) ?? step.wait;
  await report(context, observation, trouble);
  return trouble ? { againInMs: 10_000 } : 'done';
}

async function apply(
  context: Provisioner,
  observation: ClusterObservation,
  plan: ClusterPlan,
): Promise<ReconcileStatus | undefined> {
  const { kube } = context;
  const { scope, view } = observation;
  const { name: cluster, namespace } = scope;
  const labels = ownLabels(cluster);
  for (const osd of plan.strayKeys) {
    await view.ceph.removeKey(osd);
    const message = `Removed the key of osd.${osd}, which has no OSD and kept Ceph from giving out that id.`;
    await recordEvent(context, scope, { subject: 'osd', reason: 'StrayKeyRemoved', osd, message });
  }
  for (const node of plan.createNodes) {
    const metadata = { name: osdNodeName(cluster, node), namespace, labels };
    await kube.ensure(OsdNode, { metadata, spec: { cluster, node } });
  }
  for (const node of plan.removeNodes) await kube.remove(OsdNode, node);
  await putNetworkPolicies(kube, scope);
  await put(kube, DaemonSet, agentDaemonSet(scope, plan.agentNodes));
  for (const operation of plan.proposals.withdraw) await kube.remove(OsdOperation, operation, 'Background');
  for (const { name, node, uuids } of plan.proposals.make) {
    await kube.ensure(OsdOperation, {
      metadata: { name, namespace, labels },
      spec: { cluster, action: 'Remove', target: { node, uuids }, proposed: true },
    });
    const message = `${node} was dropped from the spec. The operation ${name} proposes to remove its OSDs.`;
    const event = { reason: 'RemovalProposed', warning: true, message, node, operation: name };
    await recordEvent(context, scope, { subject: 'node', ...event });
  }
  await putRelay(kube, scope, view, plan.agentNodes);
  return plan.enterStretchMode && enterStretchMode(context, observation, plan.enterStretchMode);
}

async function enterStretchMode(
  context: Provisioner,
  { scope, view }: ClusterObservation,
  { tiebreaker = '', bucketType }: PendingStretch,
): Promise<ReconcileStatus | undefined> {
  try {
    await view.asAdmin((admin) => admin.enableStretchMode(tiebreaker, stretchRule, bucketType));
  } catch (error) {
    if (!(error instanceof CephError)) throw error;
    const next = `Give both data ${bucketType}s disks of the same total size, and every pool the stretch rule. It is tried again.`;
    return stalled('StretchModeRefused', `Ceph does not enter stretch mode: ${error.message}`, next);
  }
  const message = `Ceph is in stretch mode, with mon.${tiebreaker} as its tiebreaker.`;
  await recordEvent(context, scope, { reason: 'StretchModeEntered', message });
  return undefined;
}

/** Writes the OsdCluster's status. `trouble` is what holds up the whole cluster, if anything does. */
export async function report(
  context: Provisioner,
  { scope, hosts, nodes }: ClusterSubject,
  trouble?: ReconcileStatus,
): Promise<void> {
  const { cluster } = scope;
  const { reconcileStatus, ...fields } = summarise(scope, hosts, nodes, trouble);
  const { state, reason, message } = reconcileStatus;
  const before = reconcileStatusOf(cluster.status);
  await context.kube.setStatus(OsdCluster, cluster, {
    ...fields,
    ...statusFor(reconcileStatus, cluster.status, cluster.metadata.generation, new Date()),
  });
  if (state !== 'Reconciling' && (before?.state !== state || before.reason !== reason))
    await recordEvent(context, scope, { reason, message, warning: state === 'Stalled' });
}
