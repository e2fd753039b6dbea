import { lookUp } from './lookup.ts';
import { hasState, placed, poolsOf } from './pgs.ts';
import type { OsdMap, Pg, Pool } from './replies.ts';
import { whyCannotPeer } from './stretch.ts';

export interface Blocker {
  pgid: string;
  why: string;
  /** Set if the answer is not known yet, because the PG is peering or its report is old. */
  passing: boolean;
}

/**
 * Returns the PGs that forbid giving up the OSDs in `without` unless they are drained. Each PG must be active, have no
 * unfound object, and have min_size complete copies or shards on other OSDs that are up. Its report must be no older
 * than the epoch `since`, or than the boots of those OSDs. In a stretch pool the copies must also lie at enough sites.
 */
export function blockersOf(map: OsdMap, pgs: Pg[], without: number[], since = 0): Blocker[] {
  const poolOf = poolsOf(map);
  const leaving = new Set(without);
  const { byId } = lookUp(map);
  const stays = (osd: number): boolean => byId.get(osd)?.up === true && !leaving.has(osd);
  return pgs.flatMap((pg): Blocker[] => {
    const { pgid } = pg;
    const pool = poolOf(pgid);
    if (!pool) return [];
    if (hasState(pg, 'peering', 'activating', 'creating')) return [{ pgid, why: `is ${pg.state}`, passing: true }];
    const why = shortcomingOf(pg, pool, stays, leaving);
    if (why !== undefined) return [{ pgid, why, passing: false }];
    // An OSD that has restarted since the report has missed writes.
    const isOld =
      pg.reported_epoch < Math.max(since, ...pg.acting.filter(stays).map((osd) => byId.get(osd)?.upFrom ?? 0));
    return isOld ? [{ pgid, why: 'has not reported lately', passing: true }] : [];
  });
}

function shortcomingOf(pg: Pg, pool: Pool, stays: (osd: number) => boolean, without: Set<number>): string | undefined {
  if (!hasState(pg, 'active') || hasState(pg, 'stale')) return `is ${pg.state}`;
  if (pg.stat_sum.num_objects_unfound > 0 || hasState(pg, 'recovery_unfound', 'backfill_unfound'))
    return 'has unfound objects';
  if (hasState(pg, 'inconsistent') && pg.acting.some((osd) => without.has(osd)))
    return 'is inconsistent, so the good copy may be the one to go';

  // An OSD joins the acting set before recovery has filled it.
  const filling = hasState(pg, 'degraded', 'recovering', 'recovery_wait', 'recovery_toofull');
  const isComplete = (osd: number, shard: number): boolean =>
    !filling || pg.avail_no_missing.includes(pool.dataShards ? `${osd}(${shard})` : String(osd));
  const copies = placed(pg.acting.filter((osd, shard) => stays(osd) && isComplete(osd, shard)));
  const noun = pool.dataShards ? 'shards' : 'copies';
  return copies.length < pool.min_size
    ? `would keep ${copies.length} of the ${pool.min_size} complete ${noun} it needs`
    : whyCannotPeer(pool, copies);
}
