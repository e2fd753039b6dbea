import type { CephOsd, OsdMap, Pg, PgCount, Pool } from './replies.ts';

const harmless = new Set(['active', 'clean', 'scrubbing', 'deep', 'snaptrim', 'snaptrim_wait']);

function isCleanBut(state: string, also?: string): boolean {
  const parts = state.split('+');
  return (
    parts.includes('active') && parts.includes('clean') && parts.every((part) => harmless.has(part) || part === also)
  );
}

/** Whether a PG is active+clean, with at most routine work such as scrubbing under way. */
export const isClean = (state: string): boolean => isCleanBut(state);

/** Whether a PG is clean, or clean and remapped: all its copies exist, though perhaps not where CRUSH wants them. */
export const isWhole = (state: string): boolean => isCleanBut(state, 'remapped');

/** Whether a PG serves I/O, by a report from an OSD that is still up. */
export const isServing = (state: string): boolean => /(^|\+)active($|\+)/.test(state) && !state.includes('stale');

/** Whether a PG serves I/O and has no copy missing, though some copies may be on their way to other OSDs. */
export const hasEveryCopy = (state: string): boolean =>
  isServing(state) && !/(^|\+)(degraded|undersized|recover)/.test(state);

export const isOn = ({ up, acting }: Pick<Pg, 'up' | 'acting'>, osds: ReadonlySet<number>): boolean =>
  acting.some((osd) => osds.has(osd)) || up.some((osd) => osds.has(osd));

/** Whether a pool stops serving I/O when any one of its OSDs stops. */
export const isFragile = ({ size, min_size, stretch }: Pool): boolean =>
  size <= Math.max(min_size, stretch?.bucketCount ?? 0);

/** Whether the PGs have taken these OSDs back since they booted, and serve I/O. The reports must include theirs. */
export function haveRejoined(
  { pg_stats, unlisted }: { pg_stats: Pg[]; unlisted: PgCount[] },
  osds: Pick<CephOsd, 'id' | 'upFrom'>[],
): boolean {
  const boots = new Map(osds.map(({ id, upFrom }) => [id, upFrom]));
  const lastBoot = osds.reduce((last, { upFrom }) => Math.max(last, upFrom), 0);
  const hasRejoined = (pg: Pg): boolean => {
    const own = [...pg.up, ...pg.acting].flatMap((osd) => boots.get(osd) ?? []);
    // A PG report from while an OSD was down does not name that OSD.
    const since = hasState(pg, 'undersized') ? lastBoot : Math.max(0, ...own);
    return pg.reported_epoch >= since && (own.length === 0 || isServing(pg.state));
  };
  if (unlisted.some(({ state }) => !isServing(state)) || !pg_stats.every(hasRejoined)) return false;
  // If the PGs that lack a copy are too many to look at, each OSD must at least be back in some PG.
  if (!unlisted.some((count) => hasState(count, 'undersized'))) return true;
  return new Set(boots.keys()).isSubsetOf(new Set(pg_stats.flatMap(({ acting }) => acting)));
}

export const hasState = ({ state }: Pick<Pg, 'state'>, ...wanted: string[]): boolean =>
  state.split('+').some((part) => wanted.includes(part));

/** The value that an erasure-coded PG's list of OSDs has for a shard that has no OSD. */
const noOsd = 2 ** 31 - 1;
export const placed = (osds: number[]): number[] => osds.filter((osd) => osd !== noOsd);

/**
 * Returns a function that finds a PG's pool. That function gives undefined for a PG of a pool that was just deleted.
 */
export function poolsOf({ pools }: Pick<OsdMap, 'pools'>): (pgid: string) => Pool | undefined {
  const byId = new Map(pools.map((pool) => [pool.pool, pool]));
  return (pgid) => byId.get(Number.parseInt(pgid));
}

/** A PG ceases to exist when it is merged into another, or its pool is deleted. */
export function pgExists({ pools }: Pick<OsdMap, 'pools'>, pgid: string): boolean {
  const [pool = '', index = ''] = pgid.split('.');
  return pools.some((one) => one.pool === Number(pool) && Number.parseInt(index, 16) < one.pg_num);
}

/** Returns how many bytes of a PG each of its OSDs holds. */
export function shareOf(
  { stat_sum }: { stat_sum: Pick<Pg['stat_sum'], 'num_bytes' | 'num_omap_bytes'> },
  pool: Pool,
): number {
  return stat_sum.num_bytes / (pool.dataShards ?? 1) + stat_sum.num_omap_bytes;
}

/**
 * Returns the OSDs in `to` that must be sent data. Replicas are interchangeable, but a shard belongs to its position.
 */
export function arrivals(from: number[], to: number[], pool: Pool): number[] {
  return placed(to.filter((osd, index) => (pool.dataShards ? from[index] !== osd : !from.includes(osd))));
}

/** The PGs that keep a drain from being complete. Each PG is listed once, in the first field that applies to it. */
export interface Drain {
  /** The PGs that are clean but still on a draining OSD, because they have nowhere else to go. */
  stranded: string[];
  /** The PGs that are still on a draining OSD, lack a copy or have a scrub error. */
  moving: string[];
}

export function drainOf(pgs: Pg[], osds: number[]): Drain {
  const leaving = new Set(osds);
  const uses = (list: number[]): boolean => list.some((osd) => leaving.has(osd));
  const drain: Drain = { stranded: [], moving: [] };
  for (const { pgid, state, up, acting } of pgs) {
    const isSound = hasEveryCopy(state) && !/inconsistent|failed_repair/.test(state);
    if (isWhole(state) && uses(acting) && !uses(up)) drain.stranded.push(pgid);
    else if (!isSound || uses(up) || uses(acting)) drain.moving.push(pgid);
  }
  return drain;
}
