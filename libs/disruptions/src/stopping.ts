import { annotations, osdNames, plural, type ReconcileStatus, reconciling, someOf, stalled } from '@spirula/api';
import {
  blockersOf,
  type Ceph,
  countOf,
  hasEveryCopy,
  isFragile,
  isServing,
  lookUp,
  mostListed,
  neverRecovered,
  type OsdMap,
  type Pg,
  type PgReports,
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
  /** The reports that have been read so far, if the caller asks several questions about one moment. */
  reports?: StopReports;
}

/** Ceph is asked for the PGs of up to this many OSDs even if it has refused their stop, in order to say why. */
const mostExplained = 64;

/** Reads the PG reports that stops are judged by. The troubled PGs are read once, however many questions follow. */
export class StopReports {
  readonly #ceph: Ceph;
  readonly #map: OsdMap;
  #troubled?: Promise<PgReports>;
  /** Only the OSDs of the last question are kept, if they are few, since all of them together would be the whole cluster. */
  #byOsd = new Map<number, Pg[]>();

  constructor(ceph: Ceph, map: OsdMap) {
    this.#ceph = ceph;
    this.#map = map;
  }

  /** Returns the PGs that are inactive, damaged or short of a copy, and those of the small pools with no copy to spare. */
  troubled(): Promise<PgReports> {
    const pools = this.#map.pools.filter((pool) => isFragile(pool) && pool.pg_num <= mostListed);
    return (this.#troubled ??= this.#ceph.pgs.select(this.#map, { pools }));
  }

  /**
   * Returns those PGs, and the PGs of the OSDs `up`. If the OSDs are many, it leaves out each clean PG that has a copy to
   * spare and would stay active without all the OSDs in `away`, since such a PG cannot speak against the stop.
   */
  async on(up: number[], away: number[]): Promise<PgReports> {
    const troubled = await this.troubled();
    const [byOsd, found] = [new Map<number, Pg[]>(), new Map(troubled.pg_stats.map((pg) => [pg.pgid, pg]))];
    const poolOf = poolsOf(this.#map);
    const isFew = up.length <= mostExplained;
    const add = (osd: number, pgs: Pg[]): void => {
      if (isFew) byOsd.set(osd, pgs);
      const blocking = new Set(isFew ? [] : blockersOf(this.#map, pgs, away).map(({ pgid }) => pgid));
      for (const pg of pgs) {
        const pool = poolOf(pg.pgid);
        if (isFew || pg.state !== 'active+clean' || blocking.has(pg.pgid) || !pool || isFragile(pool))
          found.set(pg.pgid, pg);
      }
    };
    const wanted = new Set(up);
    for (const [osd, pgs] of this.#byOsd) if (wanted.delete(osd)) add(osd, pgs);
    for await (const [osd, pgs] of this.#ceph.pgs.onEach([...wanted])) add(osd, pgs);
    this.#byOsd = byOsd;
    return { ...troubled, pg_stats: [...found.values()] };
  }
}

/**
 * Returns the reason why these OSDs cannot be stopped now, if there is one. Ceph is asked about them together with
 * every OSD that has a reservation, is leaving, or is down, because the PG statistics that Ceph answers from may not
 * yet show those OSDs as unavailable. The cheapest questions come first, and the first blocker ends the asking.
 */
export async function blockerOfStop(ids: number[], question: StopQuestion): Promise<ReconcileStatus | undefined> {
  const { ceph, map, reservations, leaving, stopAnyway = [], reports = new StopReports(ceph, map) } = question;
  const [going, reserved] = [new Set(leaving), new Set(reservations.map(({ uuid }) => uuid))];
  const others = map.osds.filter(
    (osd) => !osd.fresh && ((!osd.up && osd.in) || going.has(osd.id) || reserved.has(osd.uuid)),
  );
  const all = [...new Set([...ids, ...others.map(({ id }) => id)])];
  const judge = (agreed: boolean, pgs: PgReports): ReconcileStatus | undefined =>
    judgeStop({ ids, all, agreed }, map, pgs, stopAnyway);
  const troubled = await reports.troubled();
  const blocker = judge(true, troubled);
  if (blocker) return blocker;
  const agreed = await ceph.okToStop(all);
  const up = all.filter((id) => lookUp(map).byId.get(id)?.up);
  const isSettled = !agreed && up.length > mostExplained && !ids.some((id) => stopAnyway.includes(id));
  return (isSettled ? judge(false, troubled) : undefined) ?? judge(agreed, await reports.on(up, all));
}

/**
 * Returns the reason against a stop, if there is one. Ceph's ok-to-stop must agree, unless `stopAnyway` covers all that
 * Ceph can have objected to. But Ceph's agreement is not enough, so the copies are counted here too: Ceph 20.2.4 looks
 * only at PGs that have one of the OSDs last in their acting set, and ignores the sites that a stretch pool needs.
 */
export function judgeStop(
  { ids, all, agreed }: { ids: number[]; all: number[]; agreed: boolean },
  map: OsdMap,
  { pg_stats, unlisted }: PgReports,
  stopAnyway: number[],
): ReconcileStatus | undefined {
  const poolOf = poolsOf(map);
  const fragileOf = (pgid: string): string | undefined => {
    const pool = poolOf(pgid);
    if (!pool || !isFragile(pool)) return undefined;
    const sites = pool.stretch ? `, peering_crush_bucket_count ${pool.stretch.bucketCount}` : '';
    return `${pool.pool_name} (size ${pool.size}, min_size ${pool.min_size}${sites})`;
  };
  const [stopping, away] = [new Set(ids), new Set(all)];
  const fragile = map.pools.some(isFragile) ? pg_stats.filter(({ pgid }) => fragileOf(pgid)) : [];
  const poolsUnder = (osds: number[]): string[] => {
    const among = new Set(osds);
    const touching = fragile.filter(({ acting }) => acting.some((osd) => among.has(osd)));
    return [...new Set(touching.flatMap(({ pgid }) => fragileOf(pgid) ?? []))];
  };

  const needed = new Set(fragile.flatMap(({ acting }) => acting)).difference(new Set(stopAnyway));
  const barred = ids.filter((id) => needed.has(id));
  if (barred.length > 0) {
    return stalled(
      'NotOkToStop',
      `${osdNames(barred)} can never be stopped safely, because the pool ${someOf(poolsUnder(barred))} has no copy to spare.`,
      `Raise the pool's size. To accept that its I/O waits, put ${barred.join(', ')} in spec.policy.stopAnyway.`,
    );
  }
  const held = `${osdNames(ids)} cannot be stopped now`;
  const inactive = countOf(unlisted, (state) => !isServing(state));
  if (inactive > 0)
    return reconciling('NotOkToStop', `${held}: ${plural(inactive, 'PG')} not active.`, 'It goes on when they are.');
  // An OSD outside a PG's acting set may be all that can make that PG active again: one that is being filled, or one that
  // has booted since the PG's report.
  const lastBoot = ids.reduce((last, id) => Math.max(last, lookUp(map).byId.get(id)?.upFrom ?? 0), 0);
  const mayNeedThem = (pg: Pg): boolean =>
    !hasEveryCopy(pg.state) && (pg.reported_epoch < lastBoot || pg.up.some((osd) => stopping.has(osd)));
  const affected = pg_stats
    .filter((pg) => pg.state === 'unknown' || pg.acting.some((osd) => away.has(osd)) || mayNeedThem(pg))
    // Stopping an OSD discards no copy, so the stop need not wait for an inconsistent PG to be repaired.
    .map((pg) => (pg.state.includes('inconsistent') ? { ...pg, state: pg.state.replace('+inconsistent', '') } : pg));
  // Guard: copies are counted, whatever ok-to-stop says.
  const short = blockersOf(map, affected, all).filter(({ pgid }) => !fragileOf(pgid));
  if (short.length === 0 && (agreed || poolsUnder(ids).length > 0)) return undefined;
  const [example] = short;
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
