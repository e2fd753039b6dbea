import {
  type DiskRef,
  type DiskUse,
  type Failure,
  isIoError,
  isPaused,
  osdNames,
  type OsdNode,
  type OsdNodeStatus,
  pausedStatus,
  plural,
  type ReconcileStatus,
  worst,
} from '@spirula/api';
import {
  awaitingConsent,
  type Claimant,
  describePresentDisk,
  diskArgument,
  isGone,
  isRetried,
  type NodePlan,
  refOf,
  retryAt,
} from '@spirula/disks';
import { osdReconcileStatus } from '../running.ts';
import { mentionDrift } from './drift.ts';
import type { NodeFacts } from './facts.ts';

export interface Report {
  fields: OsdNodeStatus;
  reconcileStatus: ReconcileStatus;
  retryMs?: number;
}

type OsdRecords = Required<Pick<OsdNodeStatus, 'osds' | 'retired' | 'failures'>> & Pick<OsdNodeStatus, 'notHeld'>;

/**
 * The disks that are not prepared now, by id. `barred` has the reason against each disk, and `reserved` has the OSDs
 * that each disk is kept for.
 */
interface SetAside {
  barred: ReadonlyMap<string, string>;
  reserved: ReadonlyMap<string, Claimant>;
  /** The status to report while it is not known whether a disk is a workload's volume. */
  wait?: ReconcileStatus;
}

/** Returns the status of a node once there is nothing to do but wait. */
export function report(
  facts: NodeFacts,
  osdRecords: OsdRecords,
  plan: NodePlan,
  { barred, reserved, wait }: SetAside,
): Report {
  const { node, scope, now, osds } = facts;
  const { prepare } = node.status;
  const underWay =
    prepare?.finishedAt === undefined
      ? (prepare?.items ?? []).filter(({ state }) => ['Pending', 'Writing'].includes(state))
      : [];

  const disks = plan.disks.map(({ device, use, reason, existing }): DiskUse => {
    const row = { ...refOf(device), use, reason, osdIds: existing.map(({ id }) => id) };
    if (underWay.some(({ disk }) => disk.id === device.id))
      return { ...row, use: 'data', reason: 'it is being prepared' };
    if (existing.length === 0 && underWay.some(({ metadataDisk }) => metadataDisk?.id === device.id)) {
      return { ...row, use: 'metadata', reason: 'it is being prepared' };
    }
    const claimant = reserved.get(device.id);
    if (!claimant) return row;
    const ids = claimant.osds.map(({ id }) => id);
    if (claimant.state === 'Failed') {
      const { cause, choice } = describeHold(node, device, claimant);
      return { ...row, use: 'skip', heldFor: ids, reason: `it is ${cause}. ${choice}` };
    }
    const kept = `it is kept for ${osdNames(ids)}, which ${ids.length > 1 ? 'are' : 'is'} being replaced`;
    return { ...row, use: 'skip', reason: kept };
  });

  const isBarred = (id: string): boolean => barred.has(id) && plan.disks.some(({ device }) => device.id === id);
  const failed = osdRecords.failures.filter((failure) => isRetried(failure) && isBarred(failure.disk.id));
  const reconcileStatuses = [
    isPaused(scope.cluster) ? pausedStatus : undefined,
    ...(underWay.length > 0
      ? [preparing(facts, underWay.length)]
      : failed.map((failure) => prepareFailed(facts, failure))),
    nodeReconcileStatus(facts, plan),
    ...plan.disks.map(({ device }) => heldStatus(facts, device, reserved.get(device.id))),
    wait,
    ...osds.map((osd) => osdReconcileStatus(scope, osd)),
  ].filter((reconcileStatus) => reconcileStatus !== undefined);

  const idle = plan.obstacle ? `No new OSDs: ${plan.obstacle.message}` : '';
  const ready: ReconcileStatus = {
    state: 'Ready',
    reason: plan.obstacle?.reason ?? 'Settled',
    message: `${plural(osds.length, 'OSD')} up. ${idle}`.trim(),
  };
  const reconcileStatus = worst(reconcileStatuses) ?? mentionDrift(ready, osdRecords.osds);
  const retries = failed.map((failure) => Math.max(retryAt(failure) - now.getTime(), 1000));
  const retryMs = reconcileStatus.state === 'Ready' ? undefined : Math.min(wait ? 10_000 : 30_000, ...retries);
  return { fields: { ...osdRecords, disks, warnings: plan.warnings }, reconcileStatus, retryMs };
}

/** Says why a blank disk is held, and what a person can do about it. */
function describeHold(
  { spec, status }: OsdNode,
  device: DiskRef,
  { osds }: Claimant,
): { cause: string; choice: string } {
  const [{ disk }] = osds;
  const names = osdNames(osds.map(({ id }) => id));
  const why =
    disk && isGone(status, disk) ? 'whose disk is offline or gone' : `which ${osds.length > 1 ? 'are' : 'is'} down`;
  const replace = `spirula replace ${osds.map(({ id }) => `osd.${id}`).join(' ')}`;
  const reuse = `spirula disks reuse ${diskArgument(status, spec.node, device)}`;
  return {
    cause: `held for ${names}, ${why}`,
    choice: `Run "${replace}" to put it in that place, or "${reuse}" to make it a new OSD.`,
  };
}

function heldStatus({ node, osds }: NodeFacts, device: DiskRef, claimant?: Claimant): ReconcileStatus | undefined {
  if (claimant?.state !== 'Failed') return undefined;
  const { cause, choice } = describeHold(node, device, claimant);
  const [{ id, disk, state }] = claimant.osds;
  // An OSD that is only restarting comes back by itself, and the disk then becomes a new OSD.
  const needsPerson =
    state === 'Destroyed' ||
    (disk !== undefined && isGone(node.status, disk)) ||
    osds.some(({ record, podTrouble }) => record.id === id && podTrouble !== undefined);
  const message = `The blank disk ${describePresentDisk(node.status, device)} is ${cause}.`;
  return { state: needsPerson ? 'Stalled' : 'Reconciling', reason: 'DiskHeld', message, next: choice };
}

function preparing({ node, job }: NodeFacts, count: number): ReconcileStatus {
  const trouble = job.state === 'Active' ? job.trouble : undefined;
  const name = node.status.prepare?.job;
  if (trouble !== undefined) {
    return {
      state: 'Stalled',
      reason: 'PrepareNotStarting',
      message: `The Job ${name} does not run: ${trouble}`,
      next: 'Fix that, or change the spec.',
    };
  }
  return {
    state: 'Reconciling',
    reason: 'Preparing',
    message: `The Job ${name} is preparing ${plural(count, 'disk')}.`,
    next: 'Each OSD starts when its disk is ready.',
  };
}

function prepareFailed({ node }: NodeFacts, failure: Failure): ReconcileStatus {
  const unknown = awaitingConsent(failure);
  const blame = isIoError(failure.message)
    ? " If the kernel's log shows that the I/O error is this disk's, pull it."
    : '';
  const fix = unknown
    ? ` If nothing needs that data, run "spirula disks reuse ${diskArgument(node.status, node.spec.node, unknown)}".`
    : blame;
  const next = `It is tried again at ${new Date(retryAt(failure)).toISOString()}.${fix}`;
  return {
    state: 'Stalled',
    reason: 'PrepareFailed',
    message: `Preparing ${describePresentDisk(node.status, failure.disk)} failed: ${failure.message}`,
    next,
  };
}

function nodeReconcileStatus({ node, host, osds }: NodeFacts, { obstacle }: NodePlan): ReconcileStatus | undefined {
  const name = node.spec.node;
  if (!host && osds.length === 0 && node.status.retired?.length) return undefined;
  if (!host)
    return {
      state: 'Stalled',
      reason: 'NodeMissing',
      message: `There is no Node ${name}.`,
      next: `Its OSDs are kept, and start when it is back. If it is gone for good, run "spirula remove --node ${name}".`,
    };
  if (obstacle) {
    // A node that was left out on purpose is not a problem to report.
    return ['NotInSpec', 'Excluded', 'Cordoned'].includes(obstacle.reason)
      ? undefined
      : { state: 'Stalled', ...obstacle };
  }
  if (node.status.inventory) return undefined;
  const next = `If this lasts, look at the pod labelled app=spirula-agent on ${name}.`;
  return {
    state: 'Reconciling',
    reason: 'WaitingForAgent',
    message: `The agent has not reported the disks of ${name}.`,
    next,
  };
}
