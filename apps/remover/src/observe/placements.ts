import { goesAhead, isCopy, isRemoval, plural, someOf } from '@spirula/api';
import {
  amended,
  type Ceph,
  type CephOsd,
  type Change,
  countOf,
  hasState,
  isClean,
  isOn,
  type OsdMap,
  type PgReports,
  type Placement,
  placementAfter,
} from '@spirula/ceph';
import { comparerFor, forecastOf, forecastOfMove, isParked, pgCountOf, readStatistics } from '@spirula/movement';
import { changeOf, stillDraining } from '../admission/admitted-operations.ts';
import { type CephFacts, type Facts, type ForecastResult, idsOf } from '../facts.ts';
import { pgsNaming } from '../teardown/held-pgs.ts';

// This file answers the questions that take runs of osdmaptool, which is Ceph's own placement code. In a cluster of
// 10,000 OSDs a run takes seconds.

/** Makes the forecast for the OSD map that the facts hold. */
export async function makeForecast(
  ceph: Ceph,
  { operation, admissions, osds }: Facts,
  { map, crush }: CephFacts,
  ids: number[],
): Promise<ForecastResult | { lacking: string }> {
  const { spec } = operation;
  const others = stillDraining(admissions, map);
  const theirs = others.flatMap((other) => idsOf(other.osds));
  const removal = isRemoval(spec);
  // The id of an OSD that was purged by hand may belong to another OSD by now.
  const isAnother = ({ id, uuid, destroyed }: CephOsd): boolean =>
    osds.some(({ workload }) => workload?.record.id === id && workload.record.uuid !== uuid && !destroyed);
  const leaving = map.osds.filter((osd) => ids.includes(osd.id) && !isAnother(osd));
  // What CRUSH picks matters only where it has picked an OSD that is down.
  const withRaw = map.osds.some((osd) => osd.in && !osd.up && !leaving.includes(osd));
  const encoded = await ceph.encodedMap(map.epoch);
  const placementWith = (...own: Parameters<typeof changeOf>[0]): Promise<Placement> =>
    placementAfter(encoded, changeOf([...others, ...own]), withRaw);
  const reading = readStatistics(ceph, map, [...ids, ...theirs]);
  const isPlain = !removal && others.length === 0;
  const [statistics, drained, computed] = await Promise.all([
    reading,
    isCopy(spec) ? undefined : placementWith({ removal, osds: leaving }),
    isPlain ? reading.then(({ pgs }) => (pgs.unlisted.length > 0 ? placementWith() : undefined)) : placementWith(),
  ]);
  const { pgs, usage } = statistics;
  const before = computed ?? beforeOut(drained ?? new Map(), pgs, leaving);
  const isUnfilled = (osd: CephOsd): boolean => osd.up && isParked(osd, crush) && ![...ids, ...theirs].includes(osd.id);
  const change = {
    ...statistics,
    osds: ids,
    others: { names: others.map(({ name }) => name), osds: theirs },
    unfilled: idsOf(map.osds.filter(isUnfilled)),
    map,
    before,
    after: drained ?? onNewOsds(before, ids),
  };
  const forecast = drained
    ? forecastOf({ ...change, removal, acceptDegraded: spec.acceptDegraded === true })
    : forecastOfMove(change);
  // A PG or an OSD without statistics counts as empty, so the data would wrongly seem to fit.
  const unreported = pgCountOf(map) - countOf(pgs.states, (state) => state !== 'unknown');
  const silent = [
    ...(unreported > 0 ? [plural(unreported, 'PG')] : []),
    ...map.osds.filter((osd) => osd.up && osd.in && !usage.has(osd.id)).map(({ id }) => `osd.${id}`),
  ];
  if (silent.length > 0 && goesAhead(forecast)) return { lacking: `Ceph has no statistics for ${someOf(silent)}.` };
  return { forecast, clean: pgs.states.every(({ state }) => isClean(state)), heldPgs: pgsNaming(map, pgs, ids) };
}

/**
 * Returns the placement before OSDs are marked out, from the placement after. Only their own PGs move then, and the
 * reports say where those are, which saves a run of osdmaptool. A report does not name an OSD that is down.
 */
function beforeOut(after: Placement, { pg_stats }: PgReports, leaving: CephOsd[]): Placement {
  const [ids, isAnyDown] = [new Set(idsOf(leaving)), leaving.some((osd) => osd.in && !osd.up)];
  const own = pg_stats.filter((pg) => isOn(pg, ids) || (isAnyDown && hasState(pg, 'undersized')));
  const reported = new Map(own.map(({ pgid, up }) => [pgid, { raw: up, up }]));
  return amended(after, (pgid, placed) => reported.get(pgid) ?? placed);
}

/** Returns the placement after a copy. The new OSDs may not exist yet, so negative ids stand for them. */
function onNewOsds(placement: Placement, old: number[]): Placement {
  const swap = (osds: number[]): number[] => osds.map((id) => (old.includes(id) ? -1 - id : id));
  return amended(placement, (_, { raw, up }) => ({ raw: swap(raw), up: swap(up) }));
}

/** Finds where the PGs belong now and where they did before a change. */
export async function findPlacements(ceph: Ceph, map: OsdMap, undone: Change): Promise<Facts['placements']> {
  const encoded = await ceph.encodedMap(map.epoch);
  const [now, before] = await Promise.all([placementAfter(encoded, {}), placementAfter(encoded, undone)]);
  const differs = comparerFor(map);
  const mayMove = (pgid: string): boolean =>
    map.pgUpmaps.has(pgid) || differs(pgid, now.get(pgid)?.raw ?? [], before.get(pgid)?.raw);
  return { now, before, pgs: await ceph.pgs.brief(mayMove) };
}

/** Finds the PGs that these OSDs would have after a change. */
export async function findHomePgs(ceph: Ceph, map: OsdMap, change: Change, ids: number[]): Promise<string[]> {
  const placement = await placementAfter(await ceph.encodedMap(map.epoch), change, false);
  const osds = new Set(ids);
  return Iterator.from(placement)
    .filter(([, { up }]) => up.some((osd) => osds.has(osd)))
    .map(([pgid]) => pgid)
    .toArray();
}
