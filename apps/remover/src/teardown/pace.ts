import { isCopy, isRemoval, plural } from '@spirula/api';
import { type BriefPg, countOf, hasEveryCopy, isServing, lookUp, placed } from '@spirula/ceph';
import { record, stall, wait, waitFor, type WaitStep } from '@spirula/controller';
import {
  comparerFor,
  isParkedWeight,
  latestOf,
  type Limit,
  limitOf,
  movingPgs,
  noUpmap,
  parkedWeight,
  pinsOf,
  upmapsPerStep,
  withProgress,
} from '@spirula/movement';
import { type Held, idsOf } from '../facts.ts';
import { amend, type Step } from '../steps.ts';

// A drain under a pace, a window or a pause parks its OSDs (see parking.ts in libs/movement), and pins every PG that
// would move to where it is. It then unpins as many PGs as may move. Marking the OSDs out afterwards moves nothing.

/** A PG that peers for longer is stuck, and is no reason to hold the whole cluster's backfill. */
const longestPeeringMs = 60_000;

/** Data that has already lost a copy is never held back. */
export const hasAllCopies = ({ members }: Held): boolean =>
  members.every(({ osd, state }) => state === 'Live' && osd?.up);

/** A removal parks by the CRUSH weight, which places PGs as its purge will. A copy leaves that weight to the new OSDs. */
const parksInCrush = ({ operation: { spec } }: Held): boolean => isRemoval(spec) && !isCopy(spec);

export const noStatistics = wait(
  'NoStatistics',
  'Ceph has given no PG statistics.',
  'Check that a manager is active.',
  1000,
);

/** Returns the next step in parking the OSDs with their PGs pinned to them, or undefined once that is done. */
export function park(held: Held): Step | undefined {
  const { operation, members, ceph } = held;
  const { status } = operation;
  const inCrush = parksInCrush(held);
  const unparked = members.filter(({ id, osd }) => !isParkedWeight(inCrush ? ceph.crush?.weightOf(id) : osd?.reweight));
  const out = members.filter(({ osd }) => !osd?.in);
  if (status.steering === 'Pinned' && unparked.length + out.length === 0) return undefined;
  if (status.steering !== 'Pinning') {
    const pinned = pinsOf(status, ceph.map).map(({ pgid }) => pgid);
    return record({
      ...amend(operation, idsOf(members), { outEpoch: undefined }),
      steering: 'Pinning',
      steeredAt: new Date(held.now).toISOString(),
      pinned,
    });
  }
  if (unparked.length > 0)
    return { kind: inCrush ? 'weigh' : 'reweight', weights: unparked.map(({ id }) => ({ id, weight: parkedWeight })) };
  if (out.length > 0) return { kind: 'mark', ids: idsOf(out), state: 'in' };
  if (!ceph.pgs) return noStatistics;
  if (!held.placements) {
    const crushWeights = members.map(({ id, targetOsd }) => ({ id, weight: targetOsd.before.crushWeight ?? 0 }));
    return { kind: 'ask', undone: inCrush ? { crushWeights } : { in: idsOf(members) } };
  }
  const { byId } = lookUp(ceph.map);
  const pgUpmaps = unpinnedPgs(held, held.placements)
    .filter(({ state, acting }) => hasEveryCopy(state) && placed(acting).every((id) => byId.get(id)?.in))
    .slice(0, upmapsPerStep)
    .map(({ pgid, acting }) => ({ pgid, osds: acting }));
  if (pgUpmaps.length > 0) return { kind: 'setPgUpmaps', pgUpmaps };
  // A change of weight makes PGs peer. One that is passed over meanwhile would afterwards move regardless of the pace.
  const peering = held.placements.pgs.filter(({ pgid, state }) => !ceph.map.pgUpmaps.has(pgid) && !isServing(state));
  if (peering.length > 0 && held.now < Date.parse(status.steeredAt ?? '') + longestPeeringMs)
    return wait('Peering', `${plural(peering.length, 'PG')} peering.`, 'Each is pinned once it is active.', 2000);
  // An entry of the balancer's that leads to a parked OSD would keep its PG there after the pin has gone.
  const redirected = pinsOf(status, ceph.map).filter(({ pgid }) =>
    ceph.map.redirects.get(pgid)?.some(([, to]) => idsOf(members).includes(to)),
  );
  return redirected.length > 0
    ? { kind: 'dropRedirects', pgids: redirected.slice(0, upmapsPerStep).map(({ pgid }) => pgid) }
    : record({ steering: 'Pinned', pinning: undefined });
}

/** Returns the PGs that are yet to be pinned: those of the parked OSDs, and any others that the parking would move. */
function unpinnedPgs(
  { operation: { status }, members, ceph: { map, pgs } }: Held,
  { now, before, pgs: moved }: Required<Held>['placements'],
): BriefPg[] {
  const differs = comparerFor(map);
  // Ceph drops an entry that breaks a rule, so each PG is tried only once.
  const tried = new Set(status.pinned).difference(new Set(status.pinning));
  const reports = new Map([...(pgs?.pg_stats ?? []), ...moved].map((pg) => [pg.pgid, pg]));
  return [...reports.values()].filter(({ pgid, acting }) => {
    const [is, was] = [now.get(pgid), before.get(pgid)];
    if (!is || !was || tried.has(pgid) || map.pgUpmaps.has(pgid)) return false;
    const isOnParked = acting.some((id) => idsOf(members).includes(id));
    return isOnParked || (differs(pgid, is.raw, was.raw) && differs(pgid, is.up, acting));
  });
}

/**
 * Returns how many of the `queued` PGs may begin to move now, or else the wait. `latest` are the PGs that were set going
 * before, with the most recent last.
 */
export function freeSlots(held: Held, limit: Limit, queued: number, latest: string[]): number | WaitStep {
  const { operation, ceph } = held;
  const { progress, forecast } = operation.status;
  if (limit.held) return { ...waitFor(limit.held, 20_000), fields: { progress } };
  if (!ceph.pgs) return noStatistics;
  const pgs = movingPgs(operation.status, ceph, ceph.pgs.pg_stats, latest.slice(-limit.pgs));
  const moving = pgs.length + countOf(ceph.pgs.unlisted, (state) => !hasEveryCopy(state));
  if (queued > 0 && moving < limit.pgs) return Math.min(limit.pgs - moving, upmapsPerStep);
  const pace = Number.isFinite(limit.pgs) ? `At most ${limit.pgs} move at once.` : 'Ceph sets the speed.';
  const step = wait('Pacing', `${plural(moving, 'PG')} moving, and ${queued} waiting.`, pace, 1000);
  return withProgress({ ...held, map: ceph.map, pgs }, step, {
    pgs: queued,
    bytes: (queued * (forecast?.bytes ?? 0)) / (forecast?.pgs || 1),
    moving,
  });
}

/** Returns the next step of a drain that has a limit, or undefined when it is time to mark the OSDs out. */
export function paceMoves(held: Held): Step | undefined {
  const { operation, settings, now, ceph } = held;
  const { spec, status } = operation;
  const limit = limitOf(operation, settings, now);
  if (!limit || spec.acceptDegraded || status.copy?.outcome || !hasAllCopies(held)) return undefined;
  if (limit.held && !status.steering) return waitFor(limit.held, 20_000);
  if (!ceph.map.allowsUpmap) return stall(noUpmap.reason, noUpmap.message, 'The drain then goes on.');
  const queued = pinsOf(status, ceph.map).map(({ pgid }) => pgid);
  if (status.steering === 'Pinned' && queued.length === 0) return undefined;
  const parking = park(held);
  if (parking) return parking;

  const slots = freeSlots(held, limit, queued.length, latestOf(status, ceph.map));
  return typeof slots === 'number' ? { kind: 'removePgUpmaps', pgids: queued.slice(0, slots) } : slots;
}

/** Returns the next step in holding the backfill of a drain that has been paused, or undefined if none is left to hold. */
export function holdBackfill(held: Held): Step | undefined {
  const { operation, members, ceph } = held;
  const { phase, steering, copy } = operation.status;
  if (phase !== 'Draining' || copy?.outcome || steering === 'Redirecting') return undefined;
  if (!hasAllCopies(held) || !ceph.map.allowsUpmap)
    return steering === 'Pinning' ? record({ steering: undefined }) : undefined;
  const isEmptying = members.some(
    ({ id, osd }) =>
      (!osd?.in || ceph.crush?.weightOf(id) === 0) && ceph.pgs?.pg_stats.some(({ acting }) => acting.includes(id)),
  );
  return steering || isEmptying ? park(held) : undefined;
}
