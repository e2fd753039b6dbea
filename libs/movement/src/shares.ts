import {
  amended,
  arrivals,
  type Crush,
  lookUp,
  type OsdMap,
  placed,
  type Placement,
  type Pool,
  poolsOf,
} from '@spirula/ceph';
import { comparerFor, type PgUpmap, wouldObey } from './upmaps.ts';

// When a disk is added to a host, CRUSH sends the host more PGs, spreads those over all of its disks, and also moves
// PGs from its old disks to the new one. That writes up to twice what the new disk ends up with. This file chooses PGs
// so that the new OSDs get the same number, straight from the OSDs that have the most, and nothing else moves.

export interface Growth {
  map: OsdMap;
  crush: Crush;
  newOsds: number[];
  /** Where the PGs belong now, and where they would once the new OSDs had their weights. */
  now: Placement;
  goal: Placement;
  /** The PGs whose pg-upmap entries belong to the operation that is asking. Any other pinned PG is left alone. */
  pinned: Set<string>;
}

/** Every PG that is kept from CRUSH's choice costs an upmap entry, which a smaller saving than this is not worth. */
const leastSaving = 0.05;

/** Whether CRUSH would send a notable part of the moving copies to OSDs that are not new. */
export function wouldShuffle({ map, newOsds, now, goal }: Growth): boolean {
  const poolOf = poolsOf(map);
  const receivers = Iterator.from(goal)
    .flatMap(([pgid, { up }]) => {
      const pool = poolOf(pgid);
      return pool ? arrivals(now.get(pgid)?.up ?? up, up, pool) : [];
    })
    .toArray();
  return receivers.filter((osd) => !newOsds.includes(osd)).length > leastSaving * receivers.length;
}

/** Returns up to `most` of the PGs that the new OSDs are still to get, each with all the OSDs that it then has. */
export function takeShares(growth: Growth, most = Infinity, isBusy = (_: string): boolean => false): PgUpmap[] {
  const { map, now, pinned } = growth;
  const poolOf = poolsOf(map);
  const free = Iterator.from(now)
    .map(([pgid]) => pgid)
    .filter((pgid) => pinned.has(pgid) || !map.pgUpmaps.has(pgid));
  const taken = new Map<string, number[]>();
  for (const [pool, pgids] of Map.groupBy(free, poolOf))
    for (const { pgid, osds } of pool ? movesIn(pool, pgids, growth, isBusy) : []) {
      if (taken.size >= most && !taken.has(pgid)) break;
      taken.set(pgid, osds);
    }
  return [...taken].map(([pgid, osds]) => ({ pgid, osds }));
}

/** Yields one move after another, each of a single copy, until the new OSDs have as many PGs as CRUSH would give them. */
function* movesIn(pool: Pool, pgids: string[], growth: Growth, isBusy: (pgid: string) => boolean): Generator<PgUpmap> {
  const { map, crush, newOsds, now, goal, pinned } = growth;
  const differs = comparerFor(map);
  // Only PGs that CRUSH would move are chosen, since those need an upmap entry in any case.
  const mayMove = ({ pgid, osds }: PgUpmap, wanted?: number[]): boolean =>
    placed(osds).length === pool.size && !isBusy(pgid) && (pinned.has(pgid) || differs(pgid, osds, wanted));
  const [held, due] = [new Map<number, number>(), new Map<number, number>()];
  const movable = new Map<number, (PgUpmap & { raw: number[] })[]>();
  for (const pgid of pgids) {
    const wanted = goal.get(pgid);
    const pg = { pgid, osds: now.get(pgid)?.up ?? [], raw: wanted?.raw ?? [] };
    for (const id of pg.raw) due.set(id, (due.get(id) ?? 0) + 1);
    for (const id of placed(pg.osds)) held.set(id, (held.get(id) ?? 0) + 1);
    if (mayMove(pg, wanted?.up)) for (const id of placed(pg.osds)) movable.set(id, [...(movable.get(id) ?? []), pg]);
  }
  const givers = [...held]
    .filter(([id]) => !newOsds.includes(id) && movable.has(id))
    .map(([id, count]) => ({
      id,
      count,
      weight: (crush.weightOf(id) ?? 0) * (lookUp(map).byId.get(id)?.reweight ?? 1),
      pgs: movable.get(id) ?? [],
    }));
  const takers = newOsds.map((id) => ({
    id,
    lacks: (due.get(id) ?? 0) - (held.get(id) ?? 0),
    givers: new Set(givers),
  }));

  for (;;) {
    const taker = greatest(takers, ({ lacks }) => lacks);
    if (!taker || taker.lacks <= 0) return;
    const giver = greatest(taker.givers, ({ count, weight }) => count / weight);
    if (!giver) {
      taker.lacks = 0;
      continue;
    }
    const moved = ({ osds }: PgUpmap): number[] => osds.map((id) => (id === giver.id ? taker.id : id));
    const offered = giver.pgs.filter(
      (one) =>
        one.osds.includes(giver.id) && !one.osds.includes(taker.id) && wouldObey(map, { ...one, osds: moved(one) }),
    );
    // A move that CRUSH would make too needs no upmap entry afterwards.
    const pg =
      offered.find((one) => one.raw.length === pool.size && !differs(one.pgid, moved(one), one.raw)) ??
      offered.find(({ osds }) => crush.mayExchange(pool, osds, giver.id, taker.id));
    if (!pg) {
      taker.givers.delete(giver);
      continue;
    }
    pg.osds = moved(pg);
    giver.count--;
    taker.lacks--;
    yield { pgid: pg.pgid, osds: pg.osds };
  }
}

function greatest<T>(items: Iterable<T>, measure: (item: T) => number): T | undefined {
  let best: T | undefined;
  for (const item of items) if (best === undefined || measure(item) > measure(best)) best = item;
  return best;
}

/** Whether a PG on these OSDs has every copy and no pg-upmap entry. */
export function isUnpinned(map: OsdMap): (pgid: string, osds: number[]) => boolean {
  const poolOf = poolsOf(map);
  return (pgid, osds) => placed(osds).length === poolOf(pgid)?.size && !map.pgUpmaps.has(pgid);
}

/** Returns where the PGs will be once the new OSDs have taken their shares. */
export function placementWithShares(growth: Growth): Placement {
  const taken = new Map(takeShares(growth).map(({ pgid, osds }) => [pgid, osds]));
  const stays = isUnpinned(growth.map);
  return amended(growth.goal, (pgid, wanted) => {
    const present = growth.now.get(pgid)?.up ?? [];
    const osds = taken.get(pgid) ?? (stays(pgid, present) ? present : undefined);
    return osds ? { raw: osds, up: osds } : wanted;
  });
}
