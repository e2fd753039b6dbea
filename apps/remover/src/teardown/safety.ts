import { osdNames, plural, someOf, type ReconcileStatus } from '@spirula/api';
import { blockersOf, drainOf, hasState, neverClean, neverRecovered, type PgDump, placed, poolsOf } from '@spirula/ceph';
import { stall, wait, type WaitStep } from '@spirula/controller';
import { type Held, idsOf } from '../facts.ts';

export interface Gate {
  /** The wait that keeps the OSDs from being stopped or destroyed, if there is one. */
  wait?: WaitStep;
  /** Whether the OSDs may go only because acceptDegraded is set. Ceph would refuse a destroy that is not forced. */
  forced: boolean;
}

export function gateOf(held: Held): Gate {
  const { operation, ceph } = held;
  const { map, pgs } = ceph;
  const unknown = (message: string): Gate => ({
    wait: wait('NoStatistics', message, 'Check that a manager is active.', 1000),
    forced: false,
  });
  if (!pgs) return unknown('Ceph has given no PG statistics.');
  const unreported = map.pools.reduce((sum, { pg_num }) => sum + pg_num, 0) > pgs.pg_stats.length;
  if (unreported) return { wait: staleStatistics(held), forced: false };

  const undrained = untilDrained(held, pgs);
  if (!undrained || !operation.spec.acceptDegraded) return { wait: undrained, forced: false };
  // Guard: a forced destroy leaves min_size copies.
  const short = untilEnoughCopies(held, pgs);
  return { wait: short, forced: !short };
}

const outEpochOf = ({ members, ceph }: Held): number =>
  Math.max(...members.map(({ targetOsd }) => targetOsd.outEpoch ?? ceph.map.epoch));

// A fresh report changes no PG's state, so no hint will announce it, and the retry must be quick.
const staleStatistics = ({ members }: Held): WaitStep =>
  wait(
    'StaleStatistics',
    `Some PGs have not reported since ${osdNames(idsOf(members))} went out.`,
    'OSDs report every few seconds.',
    250,
  );

const stalledOn = (reconcileStatus: ReconcileStatus): WaitStep => ({ kind: 'wait', reconcileStatus, retryMs: 5000 });

/**
 * Returns a wait until the OSDs are safe to destroy. Safe means that `ceph osd safe-to-destroy` lists them, and that
 * every PG is clean without them, by a report that is no older than the epoch in which they were marked out.
 */
function untilDrained(held: Held, pgs: PgDump): WaitStep | undefined {
  const { members, ceph } = held;
  const names = osdNames(idsOf(members));
  const remaining = members.filter(({ state }) => state !== 'Gone');
  const { moving, stranded, stale } = drainOf(pgs, idsOf(remaining), outEpochOf(held));
  const homeless = withoutHome(held, pgs).filter((pgid) => moving.includes(pgid) || stranded.includes(pgid));
  if (homeless.length > 0) {
    const message = `Without ${names}, CRUSH has too few OSDs for ${plural(homeless.length, 'PG')}: ${someOf(homeless)}.`;
    const next = 'Add a disk, cancel, or go ahead with fewer copies: repeat the command with --accept-degraded.';
    return stall('NowhereToMove', message, next, 5000);
  }
  const stuck = neverClean(pgs.pg_stats, `${names} cannot go until every PG is active+clean`);
  if (stuck && moving.length > 0) return stalledOn(stuck);
  const [example] = [...moving, ...stranded];
  // Guard: every PG is clean, whatever safe-to-destroy says.
  if (example !== undefined) {
    const message = `${plural(moving.length + stranded.length, 'PG')} not yet active+clean without ${names}, such as ${example}.`;
    return wait('Recovering', message, 'It goes on when Ceph has finished recovery.', 5000);
  }
  if (stale.length > 0) return staleStatistics(held);
  return ceph.listed
    ? undefined
    : wait('NotSafeToDestroy', `Ceph does not list ${names} as safe to destroy.`, 'It is asked again.', 500);
}

/**
 * Returns the PGs with a copy that CRUSH cannot place. Returns none while another OSD is down and in, because a short
 * up set may then only mean that this OSD is down.
 */
function withoutHome(held: Held, { pg_stats }: PgDump): string[] {
  const { map } = held.ceph;
  const down = map.osds.filter((osd) => osd.in && !osd.up);
  if (down.length > 0) return [];
  const since = Math.max(outEpochOf(held), ...map.osds.map(({ upFrom }) => upFrom));
  const poolOf = poolsOf(map);
  return pg_stats
    .filter(({ pgid, up, reported_epoch }) => reported_epoch >= since && placed(up).length < (poolOf(pgid)?.size ?? 0))
    .map(({ pgid }) => pgid);
}

/**
 * Returns a wait until every PG has enough copies without the operation's OSDs. The count also leaves out every OSD
 * with a disruption reservation, since something else is about to stop it.
 */
function untilEnoughCopies(held: Held, pgs: PgDump): WaitStep | undefined {
  const { members, reservations, ceph } = held;
  const own = members.filter(({ state }) => state !== 'Gone');
  const since = Math.max(outEpochOf(held), ...own.map(({ osd }) => osd?.downAt ?? 0));
  const leaving = reservations.filter(({ uuid }) => ceph.map.osds.some((osd) => osd.uuid === uuid));
  const blockers = blockersOf(ceph.map, pgs, idsOf([...own, ...leaving]), since);
  if (blockers.length === 0) return undefined;
  const lasting = blockers.filter(({ passing }) => !passing);
  if (lasting.length === 0) return staleStatistics(held);
  const refusal = `Even with acceptDegraded, ${osdNames(idsOf(members))} cannot go`;
  const pgids = new Set(lasting.map(({ pgid }) => pgid));
  const blocking = pgs.pg_stats.filter(({ pgid }) => pgids.has(pgid));
  // A scrub error blocks the operation only where the good copy may be on one of the OSDs that are going away.
  const damaged = blocking.filter(
    (pg) => hasState(pg, 'inconsistent') && [...own, ...leaving].some(({ id }) => pg.acting.includes(id)),
  );
  const stuck = neverRecovered(blocking, refusal) ?? neverClean(damaged, refusal);
  if (stuck) return stalledOn(stuck);
  const message = `${refusal}: PG ${someOf(lasting.map(({ pgid, why }) => `${pgid} ${why}`))}.`;
  return wait('TooFewCopies', message, 'It goes on when those PGs have recovered, or their other OSDs are back.', 5000);
}
