import { type Change, describeField, type Moved, reconciling, someOf, stalled } from '@spirula/api';
import type { Pod, Workload } from '../kinds.ts';
import { strandedVms } from './check.ts';
import type { Facts, Step } from './facts.ts';
import { readField, type Write } from './fields.ts';
import { lagOf, workloadOf } from './progress.ts';
import { isSame, reverted, without } from './steering.ts';
import { nameOf, podsOf } from './workloads.ts';

/** How long an operator is given to pass a change on to its workloads. Until it does, they look settled. */
const passOnMs = 10_000;

/** Finds an unscheduled pod of an old revision, which a StatefulSet waits for even after its template is corrected. */
function stuckPod(workload: Workload, pods: Pod[]): Pod | undefined {
  const { kind, metadata, status } = workload;
  if (kind !== 'StatefulSet' || status.observedGeneration < metadata.generation) return undefined;
  return podsOf(workload, pods).find(
    (pod) =>
      !pod.spec.nodeName &&
      !pod.metadata.deletionTimestamp &&
      pod.metadata.labels['controller-revision-hash'] !== status.updateRevision,
  );
}

/**
 * Returns the next step in undoing a placement's changes. A rollback returns to the values from before this attempt,
 * and a restore to the values from before the placement.
 */
export function compensate(facts: Facts, phase: 'RollingBack' | 'Restoring', deadline: number): Step {
  const { now, placement, objects, pods, nodes } = facts;
  const { changes = [], workloads: rows = [], failure, phaseSince = '' } = placement.status;
  const own = changes.filter(({ gitOps }) => gitOps === undefined);
  const restoring = phase === 'Restoring';
  if (restoring && own.length === 0) return { kind: 'finalizer', present: false };
  if (placement.status.phase !== phase) {
    const reconcileStatus = reconciling(
      phase,
      `Putting back ${someOf(own.map(({ field }) => describeField(field)))}.`,
      'Then this is deleted.',
    );
    return {
      kind: 'record',
      event: phase,
      reconcileStatus,
      fields: { phase, phaseSince: new Date(now).toISOString() },
      againInMs: 0,
    };
  }

  const goalOf = (change: Change): Change['before'] => (restoring ? change.before : change.from);
  const placedBy = ({ field }: Change): Workload[] =>
    rows.filter(({ owner }) => owner === describeField(field)).flatMap((row) => workloadOf(facts, row) ?? []);
  const stranding = (change: Change): string[] =>
    placedBy(change).flatMap((workload) => {
      const { template } = workload.spec;
      const tolerations = without(template.spec.tolerations, change.added);
      const bare = { ...workload, spec: { ...workload.spec, template: { spec: { ...template.spec, tolerations } } } };
      const already = strandedVms({ workload, after: template.spec.affinity }, nodes, pods);
      return strandedVms({ workload: bare, after: goalOf(change) }, nodes, pods).filter(
        (node) => !already.includes(node),
      );
    });
  const open = own.flatMap((change): (Write & { stranded: string[] })[] => {
    const { field, depth } = change;
    const live = readField(objects.get(field.uid), field);
    const value = live && reverted(live, change, goalOf(change));
    return value && !isSame(value, live) ? [{ field, value, depth, stranded: stranding(change) }] : [];
  });
  const writes = open.filter(({ stranded }) => stranded.length === 0);
  if (writes.length > 0) return { kind: 'write', writes };
  if (open[0]) {
    const message = `VMs on ${someOf(open[0].stranded)} would lose their virt-handler if ${describeField(open[0].field)} were put back.`;
    return {
      kind: 'record',
      reconcileStatus: stalled('VmsInTheWay', message, 'Migrate or stop them.'),
      againInMs: 10_000,
    };
  }

  const placed = own.flatMap((change) => placedBy(change).map((workload) => ({ change, workload })));
  const pod = placed.map(({ workload }) => stuckPod(workload, pods)).find(Boolean);
  if (pod) return { kind: 'deletePod', pod };
  const lags = placed.flatMap(({ change, workload }) => {
    const unchanged =
      !isSame(goalOf(change).nodeAffinity, change.after.nodeAffinity) &&
      isSame(workload.spec.template.spec.affinity.nodeAffinity, change.after.nodeAffinity);
    const early = unchanged && now < Date.parse(phaseSince) + passOnMs;
    const lag = early ? 'Its owner has not passed the change on.' : lagOf(workload, pods, nodes);
    return lag === undefined ? [] : [`${nameOf(workload)}: ${lag}`];
  });
  // A rollback for a changed spec does not wait for the pods to return, since the new spec may move them again.
  const patient = now < deadline && (restoring || failure?.reason !== 'Superseded');
  if (lags[0] !== undefined && patient) {
    const reconcileStatus = reconciling(
      'PodsReturning',
      `The earlier values are back. ${lags[0]}`,
      `It ends by ${new Date(deadline).toISOString()}.`,
    );
    return { kind: 'record', reconcileStatus, againInMs: 1000 };
  }

  const remark = lags[0] === undefined ? '' : ` ${lags[0]}`;
  if (restoring) {
    const reconcileStatus = {
      state: 'Ready',
      reason: 'Restored',
      message: `The earlier values are back.${remark}`,
    } as const;
    return { kind: 'record', event: 'Restored', reconcileStatus, fields: { changes: undefined }, againInMs: 0 };
  }
  const { reason = 'RolledBack', message = '' } = failure ?? {};
  const reconcileStatus = stalled(
    reason,
    `${message} It was rolled back.${remark}`,
    'Put that right, then change spec.attempt or the rules.',
  );
  const earlier = own
    .filter(({ from, before }) => !isSame(from, before))
    .map((change) => ({ ...change, after: change.from }));
  const workloads = rows.map((row): Moved => (row.nodes ? { ...row, result: 'RolledBack' } : row));
  return {
    kind: 'record',
    event: 'RolledBack',
    reconcileStatus,
    fields: { phase: 'RolledBack', changes: earlier, workloads },
    againInMs: 0,
  };
}
