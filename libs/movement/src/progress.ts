import { type OsdOperation, osdsAre, type Progress, someOf } from '@spirula/api';
import { drainOf, hasState, neverClean, type OsdMap, type Pg, poolsOf, shareOf } from '@spirula/ceph';
import { stall, type WaitStep } from '@spirula/controller';
import type { Settings } from '@spirula/storage-spec';

export interface ProgressFacts {
  now: number;
  operation: OsdOperation;
  settings: Pick<Settings, 'policy'>;
  /** The OSDs that are emptied or filled. */
  members: { id: number }[];
  map: OsdMap;
  /** The reports of the PGs that the operation waits for, if Ceph has given any. */
  pgs?: Pg[];
}

/** The state of paced movement: the PGs and bytes that have not begun to move, and the number of PGs that are moving. */
interface Queued {
  pgs: number;
  bytes: number;
  moving: number;
}

/**
 * Adds to an operation's wait how much is left to move. If that amount has not fallen for `policy.stallSeconds`, the wait
 * becomes Stalled and names the cause.
 */
export function withProgress(facts: ProgressFacts, step: WaitStep, queued?: Queued): WaitStep {
  const { now, operation, settings, members, map, pgs } = facts;
  const ids = members.map(({ id }) => id);
  const { progress: last, steps, waiting } = operation.status;
  if (!pgs) return step;
  const { moving, stranded } = drainOf(pgs, ids);
  const pgsLeft = queued ? queued.pgs + queued.moving : moving.length + stranded.length;
  const bytesLeft = Math.round((queued?.bytes ?? 0) + bytesToMove(map, pgs));
  const bytesTotal = Math.max(bytesLeft, last?.bytesTotal ?? 0);

  // A PG that counts against a pace and will never be clean takes up one of the allowed moves for good.
  const reconcileStatus =
    (step.reconcileStatus.reason === 'Pacing' ? neverClean(pgs, 'The paced movement cannot finish') : undefined) ??
    step.reconcileStatus;
  const fell = pgsLeft < (last?.pgsLeft ?? 0) || bytesLeft < (last?.bytesLeft ?? 0);
  const movedAt =
    fell || !last?.movedAt || ['Paused', 'OutsideWindow'].includes(waiting?.reason ?? '')
      ? now
      : Date.parse(last.movedAt);
  const stuck = pgsLeft > 0 && now - movedAt >= settings.policy.stallSeconds * 1000;
  const began =
    Date.parse(steps?.findLast(({ phase }) => phase === 'Draining' || phase === 'Filling')?.at ?? '') || now;
  const estimate =
    bytesLeft > 0 && bytesLeft < bytesTotal && now + ((now - began) * bytesLeft) / (bytesTotal - bytesLeft);
  const finishAt =
    stuck || reconcileStatus.reason === 'PgStuck'
      ? undefined
      : fell && estimate
        ? new Date(estimate).toISOString()
        : last?.finishAt;
  const progress: Progress = { pgsLeft, bytesLeft, bytesTotal, movedAt: new Date(movedAt).toISOString(), finishAt };

  if (!stuck || reconcileStatus.state === 'Stalled') return { ...step, reconcileStatus, fields: { progress } };
  const [cause, fix] = causeOf(map, pgs, ids);
  const message = `Nothing has moved since ${progress.movedAt}: ${cause}. ${step.reconcileStatus.message}`;
  return { ...stall('NoProgress', message, fix, step.retryMs), fields: { progress } };
}

function bytesToMove(map: OsdMap, pgs: Pg[]): number {
  const poolOf = poolsOf(map);
  return pgs.reduce((sum, pg) => {
    const { num_objects, num_objects_degraded, num_objects_misplaced } = pg.stat_sum;
    const pool = poolOf(pg.pgid);
    const copies = num_objects > 0 ? (num_objects_degraded + num_objects_misplaced) / num_objects : 0;
    return sum + (pool ? shareOf(pg, pool) * copies : 0);
  }, 0);
}

function causeOf({ flags, osds }: OsdMap, pgs: Pg[], own: number[]): [cause: string, fix: string] {
  const flag = ['norecover', 'nobackfill', 'norebalance'].find((one) => flags.includes(one));
  if (flag)
    return [`Ceph's ${flag} flag is set`, `Run "ceph osd unset ${flag}" once whoever set it no longer needs it.`];
  const down = osds.filter((osd) => osd.in && !osd.up && !own.includes(osd.id)).map(({ id }) => id);
  if (down.length > 0) return [`${osdsAre(down)} down and still in`, 'Bring it back, or replace it too.'];
  const inactive = someOf(pgs.filter((pg) => !hasState(pg, 'active') || hasState(pg, 'stale')).map(({ pgid }) => pgid));
  if (inactive) return [`some PGs are not active (${inactive})`, 'See "ceph health detail".'];
  return ['Ceph gives no cause', 'See "ceph status". It goes on as soon as Ceph does.'];
}
