import type { Crush } from './crush.ts';
import type { OsdMap, Pool } from './replies.ts';

/** Adds to each stretch pool the bucket that each OSD lies in, which the OSD map's own dump does not say. */
export async function withStretchBuckets(map: OsdMap, readCrush: () => Promise<Crush>): Promise<OsdMap> {
  if (!map.pools.some(({ stretch }) => stretch)) return map;
  const crush = await readCrush();
  const locate = ({ stretch, ...pool }: Pool): Pool =>
    stretch
      ? { ...pool, stretch: { ...stretch, buckets: crush.bucketsOfType(stretch.barrier, pool.crush_rule) } }
      : pool;
  return { ...map, pools: map.pools.map(locate) };
}

/**
 * Returns the reason why a PG of this pool could not peer on these OSDs although they reach min_size, if there is a
 * reason. The rule is that of Ceph's pg_pool_t::stretch_set_can_peer, which "osd ok-to-stop" does not apply.
 */
export function whyCannotPeer({ stretch }: Pool, osds: number[]): string | undefined {
  if (!stretch) return undefined;
  const { bucketCount, mandatoryMember, buckets } = stretch;
  const kept = new Map(osds.flatMap((osd) => buckets?.get(osd) ?? []).map(({ id, name }) => [id, name]));
  if (kept.size < bucketCount) {
    const where = kept.size > 0 ? ` (${[...kept.values()].toSorted().join(', ')})` : '';
    return `would keep complete copies at ${kept.size} of the ${bucketCount} sites${where} that its stretch pool needs`;
  }
  if (mandatoryMember === undefined || kept.has(mandatoryMember)) return undefined;
  const site = buckets?.values().find(({ id }) => id === mandatoryMember)?.name ?? `bucket ${mandatoryMember}`;
  return `would keep no complete copy at ${site}, which its stretch pool needs`;
}
