import { isPaused, type KeptOsd, osdNames, plural, someOf } from '@spirula/api';
import { countOf, hasEveryCopy, hasState, lookUp, type Pg, placed, poolsOf } from '@spirula/ceph';
import { enter, record, stall, wait, waitFor } from '@spirula/controller';
import {
  comparerFor,
  forecastOfMove,
  type Growth,
  isParkedWeight,
  isUnpinned,
  latestOf,
  type Limit,
  limitOf,
  movingPgs,
  noUpmap,
  type PgUpmap,
  pinsOf,
  placementWithShares,
  type Statistics,
  takeShares,
  upmapsPerStep,
  withProgress,
  wouldObey,
  wouldShuffle,
} from '@spirula/movement';
import { type FillStep, idsOf, type Reached } from './facts.ts';

/** A fill whose OSDs are known. */
type Fill = Reached & Statistics & { members: KeptOsd[] };

/** A node whose disks never become ready must not keep the others empty. */
const longestGatheringMs = 1_800_000;

const isTooFull = (pg: Pg): boolean => hasState(pg, 'backfill_toofull', 'recovery_toofull');

/** Returns the next step of a fill, up to the point at which its OSDs get their weights. */
export function fill(reached: Reached, statistics: Statistics, members: KeptOsd[]): FillStep {
  const facts = { ...reached, ...statistics, members };
  const { now, operation, cluster, settings, ceph } = facts;
  const { forecast, choosesPgs, pinned, progress } = operation.status;
  if (!forecast) return makeForecast(facts);
  const paused = idsOf(members).find((id) => isPaused(cluster, id));
  if (paused !== undefined)
    return wait(
      'Paused',
      `Automation is paused for osd.${paused}.`,
      `Run "spirula resume${cluster.spec.suspend ? '' : ` osd.${paused}`}".`,
      60_000,
    );

  const limit = limitOf(operation, settings, now);
  const first = restoreCopies(facts, limit) ?? awaitOthers(facts);
  if (first) return first;
  if (!choosesPgs && (!limit || (forecast.pgs === 0 && !pinned))) return weigh(facts);
  if (limit?.held) return { ...waitFor(limit.held, 20_000), fields: { progress } };
  if (!ceph.map.allowsUpmap) return stall(noUpmap.reason, noUpmap.message, 'The fill then goes on.');
  return limit ? moveAtPace(facts, limit) : (moveSome(facts, upmapsPerStep, new Set()) ?? finish(facts));
}

function askForPlacements({ members, ceph: { map } }: Fill): FillStep {
  const refilled = idsOf(members).filter((id) => isParkedWeight(lookUp(map).byId.get(id)?.reweight));
  return { kind: 'ask', after: { in: refilled, crushWeights: members.map(({ id, weight = 0 }) => ({ id, weight })) } };
}

function growthOf({ operation, members, placements, ceph: { map, crush } }: Fill): Growth | undefined {
  const pinned = new Set(pinsOf(operation.status, map).map(({ pgid }) => pgid));
  return placements && { ...placements, map, crush, newOsds: idsOf(members), pinned };
}

function makeForecast(facts: Fill): FillStep {
  const { operation, members, pgs, averages, usage } = facts;
  const growth = growthOf(facts);
  if (!growth) return askForPlacements(facts);
  const { map, crush, newOsds: osds } = growth;
  // An OSD that is only refilled gets back the PGs that it had, and needs no entries to keep them.
  const gains = members.map(({ id, weight = 0 }) => weight - (crush.weightOf(id) ?? 0));
  const grows = gains.some((gain) => gain > 2 ** -15) && gains.every((gain) => gain > -(2 ** -15));
  const choosesPgs = operation.status.choosesPgs ?? ((grows && map.allowsUpmap && wouldShuffle(growth)) || undefined);
  const after = choosesPgs ? placementWithShares(growth) : growth.goal;
  const others = { names: [], osds: [] };
  return record({
    choosesPgs,
    forecast: forecastOfMove({ osds, map, pgs, averages, usage, others, before: growth.now, after }),
  });
}

const pin = ({ operation: { status }, members }: Fill, pgUpmaps: PgUpmap[]): FillStep =>
  status.phase === 'Filling'
    ? { kind: 'setPgUpmaps', pgUpmaps }
    : enter('Filling', `Filling ${osdNames(idsOf(members))}. ${status.forecast?.message}`);

/** If `keepsPgs` is false, CRUSH is left to place every PG that has no pin. */
function weigh({ now, members }: Fill, keepsPgs = false): FillStep {
  const message = `Giving ${osdNames(idsOf(members))} ${members.length > 1 ? 'their weights' : 'its weight'}.`;
  return enter('Weighting', message, { steeredAt: keepsPgs ? new Date(now).toISOString() : undefined });
}

/** Ceph drops an entry that breaks a rule, so a PG whose entry is gone is not pinned again. */
const droppedPins = ({ operation: { status } }: Fill, growth: Growth): Set<string> =>
  new Set(status.pinned).difference(growth.pinned).difference(new Set(status.pinning));

/** Returns the PGs that CRUSH would move and could place whole, each with the OSDs that it would then have. */
function crushMoves({ map, now, goal }: Growth, dropped: Set<string>): PgUpmap[] {
  const [poolOf, differs] = [poolsOf(map), comparerFor(map)];
  return Iterator.from(goal)
    .map(([pgid, { up }]) => ({ pgid, osds: up }))
    .filter((move) => wouldObey(map, move) && !dropped.has(move.pgid))
    .filter(
      ({ pgid, osds }) => placed(osds).length === poolOf(pgid)?.size && differs(pgid, now.get(pgid)?.up ?? [], osds),
    )
    .toArray();
}

/** Returns a step if some PG lacks a copy that only the new OSDs can take. */
function restoreCopies(facts: Fill, limit?: Limit): FillStep | undefined {
  // Guard: a copy that is missing waits for no window.
  const lacking = facts.pgs.pg_stats.filter((pg) => hasState(pg, 'undersized'));
  if (facts.pgs.unlisted.some((count) => hasState(count, 'undersized'))) return restoreMany(facts);
  if (lacking.length === 0) return undefined;
  if (lacking.some(isTooFull)) return weigh(facts);
  const growth = growthOf(facts);
  if (!growth) return askForPlacements(facts);
  // A PG that lacks a copy only because an OSD is restarting does not need the new OSDs, and CRUSH's own choice shows that.
  const gains = ({ pgid }: Pg, set: 'raw' | 'up'): boolean =>
    placed(growth.goal.get(pgid)?.[set] ?? []).length > placed(growth.now.get(pgid)?.[set] ?? []).length;
  const urgent = new Set(lacking.filter((pg) => gains(pg, 'raw') && gains(pg, 'up')).map(({ pgid }) => pgid));
  if (urgent.size === 0) return undefined;
  const moves = crushMoves(growth, droppedPins(facts, growth));
  const repairs = moves.filter(({ pgid }) => urgent.has(pgid));
  const canHoldOthers = limit && growth.map.allowsUpmap && repairs.length === urgent.size && moves.length > urgent.size;
  return canHoldOthers ? pin(facts, repairs.slice(0, upmapsPerStep)) : weigh(facts);
}

/** With more PGs short of a copy than can be listed, the new OSDs get their weights if CRUSH needs them for any PG. */
function restoreMany(facts: Fill): FillStep | undefined {
  const { now, goal } = facts.placements ?? {};
  if (!now || !goal) return askForPlacements(facts);
  const gains = Iterator.from(goal).some(
    ([pgid, { raw }]) => placed(raw).length > placed(now.get(pgid)?.raw ?? []).length,
  );
  return gains ? weigh(facts) : undefined;
}

/** Returns a wait while more new OSDs may be about to come. */
function awaitOthers({ now, operation, settings, preparing }: Reached): FillStep | undefined {
  const { metadata, spec, status } = operation;
  if (!spec.gather || spec.anyTime || status.phase !== 'Pending') return undefined;
  const next = `Then the data moves once for all of them. To begin now, run "spirula resume ${metadata.name} --now".`;
  if (preparing.length > 0 && now < Date.parse(metadata.creationTimestamp) + longestGatheringMs)
    return wait('Gathering', `More OSDs are being made, on ${someOf(preparing)}.`, next, 3000);
  const leftMs = Date.parse(status.steps?.at(-1)?.at ?? '') + settings.policy.fillDelaySeconds * 1000 - now;
  const message = `Waiting ${settings.policy.fillDelaySeconds} s for more new OSDs (policy.fillDelaySeconds).`;
  return leftMs > 0 ? wait('Gathering', message, next, Math.min(leftMs, 30_000)) : undefined;
}

function moveAtPace(facts: Fill, limit: Limit): FillStep {
  const { now, operation, settings, members, pgs, ceph } = facts;
  const { status } = operation;
  // A PG that waits for room must not hold up the fill that makes room.
  const able = pgs.pg_stats.filter((pg) => !isTooFull(pg));
  const moving = movingPgs(status, ceph, able, latestOf(status, ceph.map).slice(-limit.pgs));
  const count = moving.length + countOf(pgs.unlisted, (state) => !hasEveryCopy(state));
  const { pgs: total = 0, bytes = 0 } = status.forecast ?? {};
  const queued = Math.max(0, total - (status.pinned?.length ?? 0));
  // Looking for more PGs takes osdmaptool, so once the forecast's PGs are under way it waits until they have arrived.
  const slots = queued > 0 || count === 0 ? Math.min(limit.pgs - count, upmapsPerStep) : 0;
  const next = slots > 0 ? moveSome(facts, slots, new Set(moving.map(({ pgid }) => pgid))) : undefined;
  if (next || count === 0) return next ?? finish(facts);

  const message = `${plural(count, 'PG')} moving, and about ${queued} waiting.`;
  return withProgress(
    { now, operation, settings, members, map: ceph.map, pgs: moving },
    wait('Pacing', message, `At most ${limit.pgs} move at once.`, 1000),
    { pgs: queued, bytes: (queued * bytes) / (total || 1), moving: count },
  );
}

/** Sets up to `most` further PGs going. Returns undefined if only PGs that are `moving` are left, or none. */
function moveSome(facts: Fill, most: number, moving: Set<string>): FillStep | undefined {
  const growth = growthOf(facts);
  if (!growth) return askForPlacements(facts);
  const { choosesPgs } = facts.operation.status;
  // Guard: a pin that Ceph has dropped is not made again.
  const dropped = droppedPins(facts, growth);
  const next = choosesPgs
    ? takeShares(growth, most, (pgid) => moving.has(pgid) || dropped.has(pgid))
    : crushMoves(growth, dropped).filter(
        ({ pgid }) => !moving.has(pgid) && (growth.pinned.has(pgid) || !growth.map.pgUpmaps.has(pgid)),
      );
  return next.length > 0 ? pin(facts, next.slice(0, most)) : undefined;
}

/** Goes on to the weights. What the balancer has chosen is pinned first, because Ceph may drop its entries then. */
function finish(facts: Fill): FillStep {
  if (!facts.operation.status.choosesPgs) return weigh(facts);
  const growth = growthOf(facts);
  if (!growth) return askForPlacements(facts);
  const { map, now, goal } = growth;
  const differs = comparerFor(map);
  const stays = isUnpinned(map);
  const balanced = Iterator.from(now)
    .filter(
      ([pgid, { raw, up }]) => differs(pgid, raw, up) && stays(pgid, up) && differs(pgid, raw, goal.get(pgid)?.raw),
    )
    .map(([pgid, { up }]) => ({ pgid, osds: up }))
    .toArray();
  return balanced.length > 0 ? pin(facts, balanced.slice(0, upmapsPerStep)) : weigh(facts, true);
}
