import {
  type Change,
  defaultDeadlineSeconds,
  describeField,
  digestOf,
  type Moved,
  placementFinalizer,
  plural,
  reconciling,
  someOf,
  stalled,
  type ReconcileStatus,
  reconcileStatusOf,
  type WorkloadPlacement,
  type WorkloadPlacementSpec,
} from '@spirula/api';
import type { Workload } from '../kinds.ts';
import type { Facts, Note, RecordStep, Step } from './facts.ts';
import { readField } from './fields.ts';
import { stopOf, stoppedBy } from './operators.ts';
import type { Plan } from './plan.ts';
import { resultsOf } from './progress.ts';
import { compensate } from './revert.ts';
import { holds, isSame } from './steering.ts';
import { podsOf, selects } from './workloads.ts';

/**
 * No informer watches the objects that a placement changes, so they are polled: every `movingMs` during a move, and
 * every `restingMs` otherwise.
 */
const movingMs = 1000;
const restingMs = 20_000;

/** Digests the fields of the spec that need a new plan when they change. The deadline is not one of them. */
const digestOfSpec = ({ rules, owners, attempt, dryRun }: WorkloadPlacementSpec): string =>
  digestOf(JSON.stringify([rules, owners, attempt, dryRun === true]));

export const deadlineOf = ({ spec, status }: WorkloadPlacement): number =>
  Date.parse(status.phaseSince ?? '') + (spec.deadlineSeconds ?? defaultDeadlineSeconds) * 1000;

const titleOf = ({ kind, name }: Moved): string => (kind === undefined ? name : `${kind}/${name}`);

function summaryOf(rows: Moved[]): string {
  const [first, ...rest] = rows;
  const more = rest.length > 0 ? ` Also ${someOf(rest.map(titleOf))}: see status.workloads.` : '';
  return first ? `${titleOf(first)}: ${first.message ?? 'It is about to be patched.'}${more}` : '';
}

export function decide(facts: Facts): Step {
  const { metadata, spec, status } = facts.placement;
  const step = ((): Step => {
    if (metadata.deletionTimestamp)
      return metadata.finalizers.includes(placementFinalizer)
        ? compensate(facts, 'Restoring', deadlineOf(facts.placement))
        : rest(facts);
    if (!spec.dryRun && !metadata.finalizers.includes(placementFinalizer)) return { kind: 'finalizer', present: true };
    if (status.phase === 'RollingBack') return compensate(facts, 'RollingBack', deadlineOf(facts.placement));
    const changed = status.planned !== digestOfSpec(spec);
    if (status.phase === 'Moving')
      return changed ? rollBack(facts.now, 'Superseded', 'The spec changed during the move.') : move(facts);
    if (changed || status.phase === 'Checking') return replan(facts);
    return status.phase === 'Placed' ? watch(facts) : rest(facts);
  })();

  // An operator stays scaled to 0 only for the next change. Any other stopped operator gets its replicas back first.
  const needed = status.phase === 'Moving' && !metadata.deletionTimestamp ? nextChange(facts)?.operator : undefined;
  const idle = stoppedBy(metadata.name, facts.workloads).find((operator) => operator.metadata.name !== needed);
  return idle ? { kind: 'start', operator: idle } : step;
}

function rest({ placement }: Facts): Step {
  const reconcileStatus =
    reconcileStatusOf(placement.status) ?? reconciling('Deleted', 'It is being deleted.', 'Nothing is left to do.');
  return { kind: 'record', reconcileStatus, againInMs: 'never' };
}

export function rollBack(now: number, reason: string, message: string): RecordStep {
  return {
    kind: 'record',
    event: 'RollingBack',
    reconcileStatus: reconciling('RollingBack', message, 'The earlier values are being put back.'),
    fields: { phase: 'RollingBack', phaseSince: new Date(now).toISOString(), failure: { reason, message } },
    againInMs: 0,
  };
}

const replan = ({ placement, plan, now }: Facts): Step =>
  plan ? afterPlanning(placement, plan, now) : { kind: 'ask', for: 'plan' };

/** Returns the step that records a plan, or its refusal, in the status. */
export function afterPlanning(
  { spec, status }: WorkloadPlacement,
  { workloads, changes }: Plan,
  now: number,
): RecordStep {
  const refused = workloads.filter(({ result }) => result === 'Refused');
  const fields = {
    planned: digestOfSpec(spec),
    workloads,
    failure: undefined,
    preview: spec.dryRun ? changes : undefined,
  };
  const moving = plural(workloads.filter(({ nodes }) => nodes).length, 'workload');
  if (refused.length > 0) {
    const next = spec.dryRun
      ? 'Nothing was changed.'
      : 'Nothing is changed until every check passes. They are made again every 20 s.';
    return {
      kind: 'record',
      event: spec.dryRun || status.phase === 'Checking' ? undefined : 'Refused',
      reconcileStatus: stalled('CheckFailed', summaryOf(refused), next),
      fields: { ...fields, phase: spec.dryRun ? 'Previewed' : 'Checking' },
      againInMs: spec.dryRun ? 'never' : restingMs,
    };
  }
  if (spec.dryRun) {
    const reconcileStatus: ReconcileStatus = {
      state: 'Ready',
      reason: 'Previewed',
      message: `It would place ${moving}. Nothing was changed.`,
    };
    return { kind: 'record', reconcileStatus, fields: { ...fields, phase: 'Previewed' }, againInMs: 'never' };
  }
  const owners = someOf(changes.map(({ field }) => describeField(field)));
  return {
    kind: 'record',
    event: 'Moving',
    reconcileStatus: reconciling(
      'Patching',
      `Moving ${moving}${owners && `, through ${owners}`}.`,
      'Then their pods move.',
    ),
    fields: { ...fields, changes, phase: 'Moving', phaseSince: new Date(now).toISOString() },
    againInMs: 0,
  };
}

const isDue = ({ appliedAt, gitOps }: Change): boolean => appliedAt === undefined && gitOps === undefined;
const nextChange = ({ placement }: Facts): Change | undefined => placement.status.changes?.find(isDue);

/**
 * Returns the step that stops an operator, or a message that says what is being waited for. Returns undefined once the
 * operator has no pod, and the Deployment controller has observed the scale to 0.
 */
function stopping(facts: Facts, operator: Workload): Step | string | undefined {
  const { metadata, spec, status } = operator;
  const by = stopOf(operator)?.by;
  if (by === undefined && spec.replicas !== 0) return { kind: 'stop', operator };
  if (by !== undefined && by !== facts.placement.metadata.name)
    return `The WorkloadPlacement ${by} has stopped ${metadata.name}.`;
  if (spec.replicas !== 0) return `${metadata.name} was scaled to 0, and something scaled it up again.`;
  const gone = status.observedGeneration >= metadata.generation && podsOf(operator, facts.pods).length === 0;
  return gone ? undefined : `${metadata.name} is scaled to 0, and still has a pod.`;
}

function move(facts: Facts): Step {
  const { now, placement, objects } = facts;
  const { changes = [] } = placement.status;
  const deadline = deadlineOf(placement);
  const wait = (reason: string, message: string, fields?: Note['fields']): Step =>
    now > deadline
      ? rollBack(now, 'DeadlineExceeded', `It did not finish by its deadline. ${message}`)
      : {
          kind: 'record',
          reconcileStatus: reconciling(reason, message, `It is rolled back at ${new Date(deadline).toISOString()}.`),
          fields,
          againInMs: movingMs,
        };

  const next = nextChange(facts);
  if (next) {
    const batch = changes.filter((change) => isDue(change) && change.field.uid === next.field.uid);
    const liveOf = ({ field }: Change): ReturnType<typeof readField> => readField(objects.get(field.uid), field);
    const open = batch.filter((change) => !holds(liveOf(change) ?? {}, change));
    if (open.length === 0) {
      const appliedAt = new Date(now).toISOString();
      const reconcileStatus = reconciling(
        'Patching',
        `${describeField(next.field)} is patched.`,
        'Then its pods move.',
      );
      return {
        kind: 'record',
        reconcileStatus,
        fields: { changes: changes.map((change) => (batch.includes(change) ? { ...change, appliedAt } : change)) },
        againInMs: 0,
      };
    }
    const stale = open.find((change) => liveOf(change) === undefined || !isSame(liveOf(change), change.from));
    if (stale)
      return rollBack(
        now,
        'ChangedMeanwhile',
        `${describeField(stale.field)} was changed by someone else after the check.`,
      );
    const operator = facts.workloads.find(
      ({ kind, metadata }) => kind === 'Deployment' && metadata.name === next.operator,
    );
    const held = operator && stopping(facts, operator);
    if (typeof held === 'string') return wait('OperatorRunning', held);
    if (now > deadline)
      return wait(
        'Patching',
        `${describeField(next.field)} could not be patched. ${reconcileStatusOf(placement.status)?.message}`,
      );
    return held ?? { kind: 'write', writes: open.map(({ field, after, depth }) => ({ field, value: after, depth })) };
  }

  const workloads = resultsOf(facts);
  const reverted = workloads.filter(({ result }) => result === 'Reverted');
  if (reverted.length > 0) return rollBack(now, 'Reverted', summaryOf(reverted));
  const pending = workloads.filter(({ result }) => result === 'Pending');
  // A workload with a message from the scheduler is put first, since the summary quotes only the first message.
  const telling = pending.toSorted(
    (a, b) => Number(b.message?.includes('scheduled')) - Number(a.message?.includes('scheduled')),
  );
  if (pending.length > 0) return wait('PodsMoving', summaryOf(telling), { workloads });
  const kept = changes.filter(
    ({ before, after, field }) =>
      !isSame(before, after) || workloads.some(({ owner }) => owner === describeField(field)),
  );
  const fields = { workloads, changes: kept, phase: 'Placed' as const, phaseSince: new Date(now).toISOString() };
  const reconcileStatus = verdictOn(workloads);
  return { kind: 'record', event: reconcileStatus.reason, reconcileStatus, fields, againInMs: restingMs };
}

function verdictOn(workloads: Moved[]): ReconcileStatus {
  const having = (wanted: Moved['result']): Moved[] => workloads.filter(({ result }) => result === wanted);
  if (having('Reverted').length > 0)
    return stalled(
      'Reverted',
      summaryOf(having('Reverted')),
      'Spirula does not fight it. Stop that writer, then change spec.attempt.',
    );
  if (having('InGit').length > 0)
    return stalled('PatchInGit', summaryOf(having('InGit')), 'Commit the patch that is in status.changes.');
  const skipped = having('Absent').length + having('Skipped').length;
  const message = `Placed ${plural(having('Moved').length, 'workload')}${skipped > 0 ? `, and skipped ${skipped}` : ''}.`;
  return { state: 'Ready', reason: 'Placed', message };
}

/**
 * Checks a finished placement for a change that someone has reverted, and for a selected workload that has appeared.
 */
function watch(facts: Facts): Step {
  const { spec, status } = facts.placement;
  const workloads = resultsOf(facts);
  const reconcileStatus = verdictOn(workloads);
  const isNew = (workload: Workload): boolean =>
    spec.rules.some((rule) => rule.workloads.some((selector) => selects(selector, workload))) &&
    !workloads.some(
      ({ kind, name, nodes, result }) =>
        kind === workload.kind && name === workload.metadata.name && (nodes || result !== 'Absent'),
    );
  // No new plan is made after someone has reverted a change, because the plan would overwrite the revert.
  if (reconcileStatus.reason !== 'Reverted' && facts.workloads.some(isNew)) return replan(facts);
  const event = reconcileStatusOf(status)?.reason === reconcileStatus.reason ? undefined : reconcileStatus.reason;
  return {
    kind: 'record',
    event,
    reconcileStatus,
    fields: { workloads },
    againInMs: event === undefined ? restingMs : 0,
  };
}
