import {
  goesAhead,
  isCopy,
  isFinal,
  isIrreversible,
  isRemoval,
  type OsdOperation,
  type ReconcileStatus,
  someOf,
  wantsCancel,
} from '@spirula/api';
import { blocksCleaning, type Ceph, type CephOsd, isClean, type Placement, placementAfter } from '@spirula/ceph';
import { type DisruptionReservation, type Evictions, ofOperation } from '@spirula/disruptions';
import { blockerOfStop, unguarded } from '@spirula/disruptions/stopping';
import { forecastOf, forecastOfMove, isParked } from '@spirula/movement';
import { changeOf, stillDraining } from '../admission/admitted-operations.ts';
import { type CephFacts, type Facts, idsOf, type ForecastResult } from '../facts.ts';
import { isOnHold } from '../pause.ts';

/**
 * Asks Ceph for the facts that the operation's phase needs. Once an operation has begun, the OSD map is read last, so
 * that each OSD's uuid is checked just before any action.
 */
export async function askCeph(
  ceph: Ceph,
  operation: OsdOperation,
  ids: number[],
  reservations: DisruptionReservation[],
  { evictions, isLimited }: { evictions?: Evictions; isLimited: boolean },
): Promise<CephFacts> {
  const { spec, status } = operation;
  const { phase, osds: targetOsds } = status;
  const first = await ceph.osdMap();
  if (isFinal(phase) || (isOnHold(operation) && phase !== 'Draining')) return { map: first };

  const osds = first.osds.filter(({ id }) => ids.includes(id));
  const isOld = (uuid: string): boolean => targetOsds?.some((targetOsd) => targetOsd.uuid === uuid) ?? false;
  const remaining = osds.filter(
    ({ destroyed, uuid, fresh }) => !destroyed && (isOld(uuid) || (fresh && !isRemoval(spec))),
  );
  const sized = targetOsds ? osds.filter(({ uuid, up }) => up && !isOld(uuid) && !isRemoval(spec)) : osds;
  // A cancel must work without a manager, and only the manager has statistics.
  const cancelling = wantsCancel(operation) && status.cancelRefused === undefined;
  const gated = isIrreversible(phase) ? remaining.some((osd) => !osd.in) : remaining.every((osd) => !osd.in);
  const isSteered = isLimited || status.copy?.successors !== undefined;
  const judging = targetOsds && !cancelling && (gated || (isSteered && phase === 'Draining'));
  const stopping = idsOf(reservations.filter(ofOperation(operation.metadata.name)));
  // A proposed removal waits for clean PGs, and needs the PG dump to name any PG that will never be clean.
  const awaitsClean = !targetOsds && spec.proposed && isRemoval(spec);
  const stuck = awaitsClean && (await ceph.status()).pgStates.some(({ state_name }) => blocksCleaning(state_name));
  const dump = judging || stuck ? ceph.pgs() : undefined;
  const mayStop = async (seen: Evictions): Promise<ReconcileStatus | undefined> =>
    unguarded(reservations, seen, first) ??
    blockerOfStop(stopping, { ceph, map: first, reservations, leaving: seen.leaving, pgs: await dump });
  const asking = judging && evictions && stopping.length > 0;

  const [crush, sizes, pgs, listed, blocker, usage] = await Promise.all([
    isRemoval(spec) || sized.length > 0 ? ceph.crush() : undefined,
    Promise.all(sized.map(async ({ id }) => [id, await ceph.sizeOf(id)] as const)),
    dump,
    judging && (remaining.length === 0 || ceph.safeToDestroy(...idsOf(remaining))),
    asking ? mayStop(evictions) : undefined,
    isCopy(spec) && !cancelling && (!targetOsds || phase === 'Draining') ? ceph.usage() : undefined,
  ]);
  const known = new Map(sizes.flatMap(([id, size]) => (size === undefined ? [] : [[id, size]])));
  const map = targetOsds && (crush || pgs) ? await ceph.osdMap() : first;
  return { map, crush, sizes: known, pgs, listed, okToStop: asking && !blocker, blocker, usage };
}

/** Makes the forecast by running Ceph's own placement code on the OSD map that the facts hold. */
export async function makeForecast(
  ceph: Ceph,
  { operation, admissions, osds }: Facts,
  { map, crush }: CephFacts,
  ids: number[],
): Promise<ForecastResult | { lacking: string }> {
  const { spec } = operation;
  const others = stillDraining(admissions, map);
  const removal = isRemoval(spec);
  // The id of an OSD that was purged by hand may belong to another OSD by now.
  const isAnother = ({ id, uuid, destroyed }: CephOsd): boolean =>
    osds.some(({ workload }) => workload?.record.id === id && workload.record.uuid !== uuid && !destroyed);
  const leaving = map.osds.filter((osd) => ids.includes(osd.id) && !isAnother(osd));
  const own = { removal, osds: leaving };
  const encoded = await ceph.encodedMap(map.epoch);
  const [before, drained, pgs, usage] = await Promise.all([
    placementAfter(encoded, changeOf(others)),
    isCopy(spec) ? undefined : placementAfter(encoded, changeOf([...others, own])),
    ceph.pgs(),
    ceph.usage(),
  ]);
  const after = drained ?? onNewOsds(before, ids);
  const change = {
    osds: ids,
    others: { names: others.map(({ name }) => name), osds: others.flatMap((other) => idsOf(other.osds)) },
    unfilled: idsOf(
      map.osds.filter(
        (osd) =>
          osd.up &&
          isParked(osd, crush) &&
          !ids.includes(osd.id) &&
          !others.some((other) => idsOf(other.osds).includes(osd.id)),
      ),
    ),
    map,
    pgs,
    usage,
    before,
    after,
  };
  const forecast = drained
    ? forecastOf({ ...change, removal, acceptDegraded: spec.acceptDegraded === true })
    : forecastOfMove(change);
  // A PG or an OSD without statistics counts as empty, so the data would wrongly seem to fit.
  const reported = new Set(pgs.pg_stats.filter(({ state }) => state !== 'unknown').map(({ pgid }) => pgid));
  const silent = [
    ...[...after.keys()].filter((pgid) => !reported.has(pgid)).map((pgid) => `PG ${pgid}`),
    ...map.osds.filter((osd) => osd.up && osd.in && !usage.has(osd.id)).map(({ id }) => `osd.${id}`),
  ];
  if (silent.length > 0 && goesAhead(forecast)) return { lacking: `Ceph has no statistics for ${someOf(silent)}.` };
  const clean = pgs.pg_stats.every(({ state }) => isClean(state));
  return { forecast, clean };
}

/** Returns the placement after a copy. The new OSDs may not exist yet, so negative ids stand for them. */
function onNewOsds(placement: Placement, old: number[]): Placement {
  const swap = (osds: number[]): number[] => osds.map((id) => (old.includes(id) ? -1 - id : id));
  return new Map(placement.entries().map(([pgid, { raw, up }]) => [pgid, { raw: swap(raw), up: swap(up) }]));
}
