import { annotations, osdNames, reconciling, someOf, stalled, type ReconcileStatus } from '@spirula/api';
import {
  blockersOf,
  type Ceph,
  hasEveryCopy,
  isFragile,
  lookUp,
  neverRecovered,
  type OsdMap,
  type Pg,
  type PgDump,
  poolsOf,
} from '@spirula/ceph';
import { digestOfReservations, holdsNoout, type DisruptionReservation } from './reservations.ts';
import { type Evictions, withNeighboursReservations } from './evictions.ts';

/**
 * Returns a wait while the health monitor has yet to protect these reservations, by closing every disruption budget to
 * evictions and by setting noout. Returns undefined once it has done both.
 */
export function unguarded(
  reservations: DisruptionReservation[],
  evictions: Evictions,
  map: OsdMap,
  now = Date.now(),
): ReconcileStatus | undefined {
  const digest = digestOfReservations(withNeighboursReservations(reservations, evictions));
  const open = [evictions, ...evictions.neighbours].some(
    ({ budget }) => budget !== undefined && budget.metadata.annotations[annotations.guards] !== digest,
  );
  const { byUuid } = lookUp(map);
  const isBare = ({ uuid }: DisruptionReservation): boolean => byUuid.has(uuid) && !byUuid.get(uuid)?.noout;
  const bare = reservations.some((reservation) => holdsNoout(reservation, now) && isBare(reservation));
  if (!open && !bare) return undefined;
  const message = `Waiting for ${open ? 'the disruption budget to close' : 'noout to be set'}.`;
  return reconciling('WaitingForGuard', message, 'It takes a second if the health monitor is running.');
}

export interface StopQuestion {
  ceph: Ceph;
  map: OsdMap;
  /** All of the OsdCluster's disruption reservations, whoever owns them. */
  reservations: DisruptionReservation[];
  leaving: number[];
  /** The OSDs in `spec.policy.stopAnyway`, which may be stopped even though a pool on them has no copy to spare. */
  stopAnyway?: number[];
  /** The PG statistics, if the caller has already read them. Otherwise they are fetched from Ceph. */
  pgs?: PgDump;
}

/**
 * Returns the reason why these OSDs cannot be stopped now, if there is one. Ceph is asked about them together with
 * every OSD that has a reservation, is leaving, or is down, because the PG statistics that Ceph answers from may not
 * yet show those OSDs as unavailable.
 */
export async function blockerOfStop(ids: number[], question: StopQuestion): Promise<ReconcileStatus | undefined> {
  const { ceph, map, reservations, leaving, stopAnyway = [] } = question;
  const [going, reserved] = [new Set(leaving), new Set(reservations.map(({ uuid }) => uuid))];
  const others = map.osds.filter(
    (osd) => !osd.fresh && ((!osd.up && osd.in) || going.has(osd.id) || reserved.has(osd.uuid)),
  );
  const all = [...new Set([...ids, ...others.map(({ id }) => id)])];
  const [agreed, pgs] = await Promise.all([ceph.okToStop(all), question.pgs ?? ceph.pgs()]);
  return judgeStop({ ids, all, agreed }, map, pgs, stopAnyway);
}

/**
 * Returns the reason against a stop, if there is one. Ceph's ok-to-stop must agree, unless `stopAnyway` covers all that
 * Ceph can have objected to. But Ceph's agreement is not enough, so the copies are counted here too: Ceph 20.2.4 looks
 * only at PGs that have one of the OSDs last in their acting set, and ignores the sites that a stretch pool needs.
 */
export function judgeStop(
  { ids, all, agreed }: { ids: number[]; all: number[]; agreed: boolean },
  map: OsdMap,
  dump: PgDump,
  stopAnyway: number[],
): ReconcileStatus | undefined {
  const poolOf = poolsOf(map);
  const fragileOf = (pgid: string): string | undefined => {
    const pool = poolOf(pgid);
    if (!pool || !isFragile(pool)) return undefined;
    const sites = pool.stretch ? `, peering_crush_bucket_count ${pool.stretch.bucketCount}` : '';
    return `${pool.pool_name} (size ${pool.size}, min_size ${pool.min_size}${sites})`;
  };
  const touching = (osds: number[]): PgDump['pg_stats'] =>
    dump.pg_stats.filter(({ acting }) => acting.some((osd) => osds.includes(osd)));
  const poolsUnder = (osds: number[]): string[] => [
    ...new Set(touching(osds).flatMap(({ pgid }) => fragileOf(pgid) ?? [])),
  ];

  const barred = ids.filter((id) => !stopAnyway.includes(id) && poolsUnder([id]).length > 0);
  if (barred.length > 0) {
    return stalled(
      'NotOkToStop',
      `${osdNames(barred)} can never be stopped safely, because the pool ${someOf(poolsUnder(barred))} has no copy to spare.`,
      `Raise the pool's size. To accept that its I/O waits, put ${barred.join(', ')} in spec.policy.stopAnyway.`,
    );
  }
  // An OSD outside a PG's acting set may be all that can make that PG active again: one that is being filled, or one that
  // has booted since the PG's report.
  const lastBoot = Math.max(...ids.map((id) => lookUp(map).byId.get(id)?.upFrom ?? 0));
  const mayNeedThem = (pg: Pg): boolean =>
    !hasEveryCopy(pg.state) && (pg.reported_epoch < lastBoot || pg.up.some((osd) => ids.includes(osd)));
  const affected = dump.pg_stats
    .filter((pg) => pg.state === 'unknown' || pg.acting.some((osd) => all.includes(osd)) || mayNeedThem(pg))
    // Stopping an OSD discards no copy, so the stop need not wait for an inconsistent PG to be repaired.
    .map((pg) => ({ ...pg, state: pg.state.replace('+inconsistent', '') }));
  // Guard: copies are counted, whatever ok-to-stop says.
  const short = blockersOf(map, { ...dump, pg_stats: affected }, all).filter(({ pgid }) => !fragileOf(pgid));
  if (short.length === 0 && (agreed || poolsUnder(ids).length > 0)) return undefined;
  const [example] = short;
  const held = `${osdNames(ids)} cannot be stopped now`;
  const blocking = new Set(short.map(({ pgid }) => pgid));
  return (
    neverRecovered(example ? affected.filter(({ pgid }) => blocking.has(pgid)) : affected, held) ??
    reconciling(
      'NotOkToStop',
      `${held}${example ? `: PG ${example.pgid} ${example.why}` : ''}.`,
      'It goes on when every PG would stay active, and "ceph osd ok-to-stop" agrees.',
    )
  );
}
