import type { OsdOperationStatus } from '@spirula/api';
import { placed, type Pool } from '@spirula/ceph';

/** A pg-upmap-items entry, which exchanges single OSDs of a PG. It is the kind that Ceph's balancer makes and removes. */
export interface Redirect {
  pgid: string;
  pairs: [from: number, to: number][];
}

/**
 * Returns the pairs that take a PG from the OSDs that CRUSH picks for it to the `wanted` ones. Ceph skips a pair whose
 * target the PG has already, so shards that would have to change places in a circle are left where CRUSH puts them.
 */
export function pairsFor(raw: number[], wanted: number[], pool: Pool): Redirect['pairs'] {
  if (!pool.dataShards) {
    const missing = placed(wanted).filter((osd) => !raw.includes(osd));
    return placed(raw)
      .filter((osd) => !wanted.includes(osd))
      .flatMap((from, index): Redirect['pairs'] => (missing[index] === undefined ? [] : [[from, missing[index]]]));
  }
  const [now, pairs]: [number[], Redirect['pairs']] = [[...raw], []];
  // Each pair frees an OSD, which another shard may be waiting for.
  for (let round = 0; round < wanted.length; round++)
    for (const [shard, to] of wanted.entries()) {
      const from = now[shard];
      if (from === undefined || now.includes(to) || placed([from, to]).length < 2) continue;
      pairs.push([from, to]);
      now[shard] = to;
    }
  return pairs;
}

/** Returns the PGs that an operation has redirected. Ceph drops an entry that breaks a rule, so none is tried twice. */
export const redirectedBy = ({ redirected, pinning }: OsdOperationStatus): Set<string> =>
  new Set(redirected).difference(new Set(pinning));
