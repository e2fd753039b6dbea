import type { CephOsd, OsdMap, Pg, PgDump, Pool } from './replies.ts';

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

/** Whether a PG serves I/O and has no copy missing, though some copies may be on their way to other OSDs. */
export function hasEveryCopy(state: string): boolean {
  const parts = state.split('+');
  return parts.includes('active') && !parts.some((part) => /^(degraded|undersized|stale|recover)/.test(part));
}

/** Whether a pool stops serving I/O when any one of its OSDs stops. */
export const isFragile = ({ size, min_size, stretch }: Pool): boolean =>
  size <= Math.max(min_size, stretch?.bucketCount ?? 0);

/** Whether the PGs have taken these OSDs back since they booted, and serve I/O. */
export function haveRejoined({ pg_stats }: PgDump, osds: Pick<CephOsd, 'id' | 'upFrom'>[]): boolean {
  return osds.every(({ id, upFrom }) =>
    pg_stats.every((pg) =>
      pg.up.includes(id) || pg.acting.includes(id)
        ? hasState(pg, 'active') && !hasState(pg, 'stale') && pg.reported_epoch >= upFrom
        : // A PG report from while the OSD was down does not name that OSD.
          !hasState(pg, 'undersized') || pg.reported_epoch >= upFrom,
    ),
  );
}

export const hasState = ({ state }: Pg, ...wanted: string[]): boolean =>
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

/** Returns how many bytes of a PG each of its OSDs holds. */
export function shareOf({ stat_sum }: Pg, pool: Pool): number {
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
  /** The PGs that are not active+clean, or are still on a draining OSD. */
  moving: string[];
  /** The PGs that are clean without the draining OSDs, but only according to a report from before the `out`. */
  stale: string[];
}

export function drainOf({ pg_stats }: PgDump, osds: number | number[], outEpoch: number): Drain {
  const leaving = new Set([osds].flat());
  const uses = (list: number[]): boolean => list.some((osd) => leaving.has(osd));
  const drain: Drain = { stranded: [], moving: [], stale: [] };
  for (const { pgid, state, up, acting, reported_epoch } of pg_stats) {
    const whole = isWhole(state);
    if (whole && uses(acting) && !uses(up)) drain.stranded.push(pgid);
    else if (!whole || uses(up) || uses(acting)) drain.moving.push(pgid);
    else if (reported_epoch < outEpoch) drain.stale.push(pgid);
  }
  return drain;
}
