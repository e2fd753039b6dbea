import { osdNames, plural, someOf, type ReconcileStatus } from '@spirula/api';
import {
  blockersOf,
  countOf,
  drainOf,
  hasEveryCopy,
  hasState,
  isOn,
  mostListed,
  neverClean,
  neverRecovered,
  type Pg,
  pgExists,
  type PgReports,
  placed,
  poolsOf,
} from '@spirula/ceph';
import { stall, wait, type WaitStep } from '@spirula/controller';
import { pgCountOf } from '@spirula/movement';
import { type Held, idsOf } from '../facts.ts';
import { concerned } from './held-pgs.ts';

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
  const unreported = pgCountOf(map) > countOf(pgs.states);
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
 * every PG that could need them has all its copies without them, by a report that is no older than the epoch in which
 * they were marked out.
 */
function untilDrained(held: Held, reports: PgReports): WaitStep | undefined {
  const { members, ceph } = held;
  const names = osdNames(idsOf(members));
  const pgs = concerned(held);
  const { moving, stranded } = drainOf(pgs, idsOf(members.filter(({ state }) => state !== 'Gone')));
  const left = new Set([...moving, ...stranded]);
  const [own, osds] = [new Set(held.operation.status.heldPgs), new Set(idsOf(members))];
  const unmoved = pgs.filter((pg) => left.has(pg.pgid) && (own.has(pg.pgid) || isOn(pg, osds)));
  // Once the OSDs are empty, any PG counts, such as one of a pool that is newer than the out. It may need their place,
  // and Ceph would never let them be destroyed, so they are left running.
  const homeless = withoutHome(held, left.size > 0 ? unmoved : reports.pg_stats);
  if (homeless.length > 0) {
    const message = `Without ${names}, CRUSH has too few OSDs for ${plural(homeless.length, 'PG')}: ${someOf(homeless)}.`;
    const next = 'Add a disk, cancel, or go ahead with fewer copies: repeat the command with --accept-degraded.';
    return stall('NowhereToMove', message, next, 5000);
  }
  const stuck = neverClean(
    pgs.filter(({ pgid }) => left.has(pgid)),
    `${names} cannot go while a PG may need ${itOrThem(held)}`,
  );
  if (stuck) return stalledOn(stuck);
  const [example] = left;
  const recovering = (message: string): WaitStep =>
    wait('Recovering', message, 'It goes on when Ceph has finished recovery.', 5000);
  // Guard: every PG that could need the OSD has its copies, whatever safe-to-destroy says.
  if (example !== undefined)
    return recovering(`${plural(left.size, 'PG')} not yet whole without ${names}, such as ${example}.`);
  if (reports.unlisted.length > 0)
    return recovering(
      `${plural(countOf(reports.unlisted), 'PG')} in the cluster are not whole, and may need ${names}.`,
    );
  // Guard: every PG that the OSD held has reported since the out.
  if (ceph.notYetOff?.length !== 0) return staleStatistics(held);
  if (ceph.safeToDestroy === 'Safe') return undefined;
  return (
    untilOthersAreClean(held, reports) ??
    wait('NotSafeToDestroy', `Ceph does not list ${names} as safe to destroy.`, 'It is asked again.', 500)
  );
}

const itOrThem = ({ members }: Held): string => (members.length > 1 ? 'them' : 'it');

/**
 * Returns the wait of OSDs that no PG needs, if Ceph refuses them because of other PGs. It destroys only an OSD that is
 * down, and lists no OSD that is down as safe to destroy while any PG of the cluster is not active+clean.
 */
function untilOthersAreClean(held: Held, { pg_stats, states }: PgReports): WaitStep | undefined {
  const { operation, members, settings, now } = held;
  const isUnclean = (pg: { state: string }): boolean => !hasState(pg, 'active') || !hasState(pg, 'clean');
  const unclean = states.filter(isUnclean).toSorted((a, b) => b.count - a.count);
  if (unclean.length === 0) return undefined;
  const { waiting, holdsBalancer } = operation.status;
  const which = someOf(
    unclean.map(({ state, count }) => `${count} ${state}`),
    2,
  );
  const message = `No PG needs ${osdNames(idsOf(members))} any more, but Ceph refuses to destroy an OSD that is down while any other PG is not active+clean: ${which}.`;
  const until = holdsBalancer
    ? "It goes on when they are, and Ceph's balancer is off until then."
    : 'It goes on when they are.';
  const force = `To destroy ${itOrThem(held)} now by force, repeat the command with --accept-degraded.`;
  const stuck = neverClean(pg_stats.filter(isUnclean), 'That will not pass by itself');
  if (stuck) return stall('OtherPgsNotClean', `${message} ${stuck.message}`, `${stuck.next} ${force}`, 5000);
  const isOverdue =
    waiting?.reason === 'OtherPgsNotClean' && now - Date.parse(waiting.since) >= settings.policy.stallSeconds * 1000;
  return (isOverdue ? stall : wait)('OtherPgsNotClean', message, `${until} ${force}`, 2000);
}

/**
 * Returns the PGs with a copy that CRUSH cannot place. Returns none while another OSD is down and in, because a short
 * up set may then only mean that this OSD is down.
 */
function withoutHome(held: Held, pgs: Pg[]): string[] {
  const { map } = held.ceph;
  const down = map.osds.filter((osd) => osd.in && !osd.up);
  if (down.length > 0) return [];
  const since = map.osds.reduce((last, { upFrom }) => Math.max(last, upFrom), outEpochOf(held));
  const poolOf = poolsOf(map);
  return pgs
    .filter(({ pgid, up, reported_epoch }) => reported_epoch >= since && placed(up).length < (poolOf(pgid)?.size ?? 0))
    .map(({ pgid }) => pgid);
}

/**
 * Returns a wait until every PG that could need the operation's OSDs has enough copies without them. The count also leaves out every OSD
 * with a disruption reservation, since something else is about to stop it.
 */
function untilEnoughCopies(held: Held, { unlisted }: PgReports): WaitStep | undefined {
  const { operation, members, reservations, ceph } = held;
  // Ceph checks nothing in a forced destroy, so no PG that lacks a copy is taken to be unrelated.
  const pgs = concerned(held, true);
  const refusal = `Even with acceptDegraded, ${osdNames(idsOf(members))} cannot go`;
  const uncounted = countOf(unlisted, (state) => !hasEveryCopy(state));
  if (uncounted > 0) {
    const message = `${refusal}: ${plural(uncounted, 'PG')} lack a copy, which is too many to count the copies of.`;
    return wait('TooFewCopies', message, `It goes on when fewer than ${mostListed} do.`, 5000);
  }
  const own = members.filter(({ state }) => state !== 'Gone');
  const since = Math.max(outEpochOf(held), ...own.map(({ osd }) => osd?.downAt ?? 0));
  const leaving = reservations.filter(({ uuid }) => ceph.map.osds.some((osd) => osd.uuid === uuid));
  const blockers = blockersOf(ceph.map, pgs, idsOf([...own, ...leaving]), since);
  if (blockers.length === 0) {
    const reported = new Set(pgs.map(({ pgid }) => pgid));
    const isCounted = (pgid: string): boolean => reported.has(pgid) || !pgExists(ceph.map, pgid);
    return operation.status.heldPgs?.every(isCounted) ? undefined : staleStatistics(held);
  }
  const lasting = blockers.filter(({ passing }) => !passing);
  if (lasting.length === 0) return staleStatistics(held);
  const pgids = new Set(lasting.map(({ pgid }) => pgid));
  const blocking = pgs.filter(({ pgid }) => pgids.has(pgid));
  // A scrub error blocks the operation only where the good copy may be on one of the OSDs that are going away.
  const damaged = blocking.filter(
    (pg) => hasState(pg, 'inconsistent') && [...own, ...leaving].some(({ id }) => pg.acting.includes(id)),
  );
  const stuck = neverRecovered(blocking, refusal) ?? neverClean(damaged, refusal);
  if (stuck) return stalledOn(stuck);
  const message = `${refusal}: PG ${someOf(lasting.map(({ pgid, why }) => `${pgid} ${why}`))}.`;
  return wait('TooFewCopies', message, 'It goes on when those PGs have recovered, or their other OSDs are back.', 5000);
}
