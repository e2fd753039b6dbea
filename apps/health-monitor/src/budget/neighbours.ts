import type { OsdMap } from '@spirula/ceph';
import { type Evictions, osdOfPod, withNeighboursReservations } from '@spirula/disruptions';
import type { NeighbourFacts } from './decide.ts';
import { evictableUnder } from './manifest.ts';

/** Sums up the other OsdClusters on the same Ceph cluster. Only their OSDs that are up can be disturbed. */
export function neighbourFacts({ neighbours }: Evictions, { osds }: OsdMap, cordoned: string[]): NeighbourFacts {
  const up = new Set(osds.filter((osd) => osd.up).map(({ id }) => id));
  const pods = neighbours.flatMap((neighbour) => neighbour.pods).filter((pod) => up.has(osdOfPod(pod)));
  const leftOut = neighbours.flatMap(({ budget }) => evictableUnder(budget) ?? []);
  return {
    reservations: withNeighboursReservations([], { neighbours }),
    cordoned: pods.filter(({ spec }) => cordoned.includes(spec.nodeName ?? '')).map(osdOfPod),
    evictable: pods.filter(({ metadata }) => leftOut.includes(metadata.uid)).map(osdOfPod),
  };
}
