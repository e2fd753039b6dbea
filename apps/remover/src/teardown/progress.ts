import { osdsAre, type Progress, someOf } from '@spirula/api';
import { drainOf, hasState, neverClean, type OsdMap, type Pg, poolsOf, shareOf } from '@spirula/ceph';
import { type Held, idsOf } from '../facts.ts';
import { stall, type WaitStep } from '../steps.ts';

/** The state of a paced drain: the PGs and bytes that have not begun to move, and the number of PGs that are moving. */
interface Queued {
  pgs: number;
  bytes: number;
  moving: number;
}

/**
 * Adds to a drain's wait how much is left to move. If that amount has not fallen for `policy.stallSeconds`, the wait
 * becomes Stalled and names the cause.
 */
export function withProgress(held: Held, step: WaitStep, queued?: Queued): WaitStep {
  const { now, operation, settings, members, ceph } = held;
  const { map, pgs } = ceph;
  const { progress: last, steps, waiting } = operation.status;
  if (!pgs) return step;
  const { moving, stranded } = drainOf(pgs, idsOf(members), 0);
  const pgsLeft = queued ? queued.pgs + queued.moving : moving.length + stranded.length;
  const bytesLeft = Math.round((queued?.bytes ?? 0) + bytesToMove(map, pgs.pg_stats));
  const bytesTotal = Math.max(bytesLeft, last?.bytesTotal ?? 0);

  // A paced drain counts every PG that is not clean as moving, so a PG that will never be clean takes up one of the
  // allowed moves for good.
  const reconcileStatus =
    (step.reconcileStatus.reason === 'Pacing'
      ? neverClean(pgs.pg_stats, 'The paced drain cannot finish')
      : undefined) ?? step.reconcileStatus;
  const fell = pgsLeft < (last?.pgsLeft ?? 0) || bytesLeft < (last?.bytesLeft ?? 0);
  const movedAt = fell || !last?.movedAt || waiting?.reason === 'Paused' ? now : Date.parse(last.movedAt);
  const stuck = pgsLeft > 0 && now - movedAt >= settings.policy.stallSeconds * 1000;
  const began = Date.parse(steps?.findLast(({ phase }) => phase === 'Draining')?.at ?? '') || now;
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
  const [cause, fix] = causeOf(map, pgs.pg_stats, idsOf(members));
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
  if (flag) return [`Ceph's ${flag} flag is set`, `Run "ceph osd unset ${flag}", or resume the operation that set it.`];
  const down = idsOf(osds.filter((osd) => osd.in && !osd.up && !own.includes(osd.id)));
  if (down.length > 0) return [`${osdsAre(down)} down and still in`, 'Bring it back, or replace it too.'];
  const inactive = someOf(pgs.filter((pg) => !hasState(pg, 'active') || hasState(pg, 'stale')).map(({ pgid }) => pgid));
  if (inactive) return [`some PGs are not active (${inactive})`, 'See "ceph health detail".'];
  return ['Ceph gives no cause', 'See "ceph status". It goes on as soon as Ceph does.'];
}
