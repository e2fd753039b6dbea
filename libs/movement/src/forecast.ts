import { type Forecast, formatBytes, osdNames, osdsAre, plural, someOf } from '@spirula/api';
import {
  arrivals,
  blockersOf,
  type OsdMap,
  type PgReports,
  placed,
  type Placement,
  type Pool,
  poolsOf,
  shareOf,
  type Usage,
} from '@spirula/ceph';
import type { Statistics } from './statistics.ts';

export interface ForecastFacts {
  osds: number[];
  removal: boolean;
  acceptDegraded: boolean;
  map: OsdMap;
  /** The reports of the PGs that are on the OSDs concerned or are not clean. Any other PG is where `before` has it. */
  pgs: PgReports;
  /** What an average PG of each pool holds, which stands for a PG without a report. */
  averages?: Statistics['averages'];
  usage: Map<number, Usage>;
  /** The other operations that are under way, and their OSDs. */
  others: { names: string[]; osds: number[] };
  /** The OSDs that are waiting to be filled, and so take none of the data. */
  unfilled?: number[];
  /** The placement of PGs once the other operations have finished. `after` includes this operation too. */
  before: Placement;
  after: Placement;
}

const maxPgIds = 1000;

interface Tally {
  moving: string[];
  bytes: number;
  /** The bytes that each OSD gains or loses, by this operation and by every PG move that has not finished. */
  growth: Map<number, number>;
  receivers: Set<number>;
  /** The OSDs that hold the affected pools afterwards, or that hold any pool if none is affected. */
  remaining: Set<number>;
  unmet: Map<Pool, { placeable: number; pgs: number }>;
}

type Change = Omit<ForecastFacts, 'removal' | 'acceptDegraded'>;

function tally({ osds, map, pgs, averages, before, after }: Change): Tally {
  const poolOf = poolsOf(map);
  const stats = new Map(pgs.pg_stats.map((pg) => [pg.pgid, pg]));
  const sum: Tally = {
    moving: [],
    bytes: 0,
    growth: new Map(),
    receivers: new Set(),
    remaining: new Set(),
    unmet: new Map(),
  };
  const add = (osd: number, bytes: number): unknown => sum.growth.set(osd, (sum.growth.get(osd) ?? 0) + bytes);
  const leaving = new Set(osds);
  const isLeaving = (osd: number): boolean => leaving.has(osd);
  const touched = new Set<Pool>();
  const holders = new Map(map.pools.map((pool) => [pool, new Set<number>()]));
  for (const [pgid, { raw, up }] of after) {
    const pool = poolOf(pgid);
    const was = before.get(pgid);
    if (!pool || !was) continue;
    const next = placed(up);
    const own = holders.get(pool);
    for (const osd of next) own?.add(osd);
    // An OSD that is only down still counts, because CRUSH still maps that copy to it.
    const placeable = next.length < pool.size ? Math.max(placed(raw).length, next.length) : pool.size;
    if (placeable < pool.size) {
      const known = sum.unmet.get(pool) ?? { placeable, pgs: 0 };
      sum.unmet.set(pool, { placeable: Math.min(placeable, known.placeable), pgs: known.pgs + 1 });
    }

    const pg = stats.get(pgid);
    if (was.raw.some(isLeaving) || was.up.some(isLeaving)) touched.add(pool);
    if (!pg && was.up.length === up.length && was.up.every((osd, index) => osd === up[index])) continue;
    const sized = pg ?? averages?.get(pool.pool);
    const share = sized ? shareOf(sized, pool) : 0;
    const sent = arrivals(was.up, up, pool).length;
    if (sent > 0) {
      sum.moving.push(pgid);
      touched.add(pool);
    }
    sum.bytes += sent * share;
    const now = pg?.acting ?? was.up;
    for (const osd of next) add(osd, share);
    for (const osd of placed(now)) add(osd, -share);
    for (const osd of arrivals(now, up, pool)) sum.receivers.add(osd);
  }
  for (const [pool, own] of holders)
    if (touched.size === 0 || touched.has(pool)) for (const osd of own) sum.remaining.add(osd);
  return sum;
}

const percent = (fraction: number): number => Math.round(fraction * 1000) / 10;

/** Forecasts what taking these OSDs away would do, and whether it can be done. The function is pure. */
export function forecastOf(facts: ForecastFacts): Forecast {
  const { figures, overfull } = measure(facts);
  const { verdict, message } = judge(facts, figures, overfull);
  const { unfilled = [] } = facts;
  const lacksRoom = (verdict === 'CannotDrain' || verdict === 'DoesNotFit') && unfilled.length > 0;
  const note = lacksRoom ? ` ${osdsAre(unfilled)} waiting to be filled, and not counted until then.` : '';
  return { verdict, message: message + note, ...figures };
}

/** Forecasts a change that takes no copy away before its successor is whole: a fill, or a copy to new OSDs. */
export function forecastOfMove(facts: Change): Forecast {
  const { figures } = measure(facts);
  return { verdict: 'Safe', message: describeMoves(figures), ...figures };
}

function describeMoves({ pgs, bytes, fullest }: Figures): string {
  const then = fullest ? ` The fullest OSD is then osd.${fullest.osd}, at ${fullest.percent}%.` : '';
  return `${plural(pgs, 'PG')} (${formatBytes(bytes)}) will move.${then}`;
}

function measure(facts: Change): { figures: Figures; overfull: Forecast['fullest'] } {
  const { osds, map, usage, others } = facts;
  const { moving, bytes, growth, receivers, remaining, unmet } = tally(facts);
  const ends = [...usage]
    .map(([osd, { total, used }]) => ({ osd, total, used: used + (growth.get(osd) ?? 0) }))
    .toSorted((a, b) => b.used / b.total - a.used / a.total);
  const left = ends.filter(({ osd }) => remaining.has(osd));
  const [fullest, overfull] = [
    left[0],
    ends.find(({ osd, used, total }) => receivers.has(osd) && used / total >= map.backfillfull),
  ].map((end) => end && { osd: end.osd, percent: percent(end.used / end.total) });
  const total = (field: 'used' | 'total'): number => left.reduce((sum, end) => sum + end[field], 0);
  const figures = {
    epoch: map.epoch,
    osds,
    pgs: moving.length,
    pgIds: moving.slice(0, maxPgIds),
    bytes: Math.round(bytes),
    fullest,
    freePercent: left.length === 0 ? 100 : percent(1 - total('used') / total('total')),
    unmetPools: [...unmet].map(([{ pool_name, size }, short]) => ({ pool: pool_name, size, ...short })),
    counted: others.names,
  };
  return { figures, overfull };
}

type Figures = Omit<Forecast, 'verdict' | 'message'>;

function judge(
  facts: ForecastFacts,
  figures: Figures,
  overfull: Forecast['fullest'],
): Pick<Forecast, 'verdict' | 'message'> {
  const { osds, removal, acceptDegraded, map, pgs, others } = facts;
  const { unmetPools } = figures;
  const without = `Without ${osdNames(osds)}${others.names.length > 0 ? `, and counting ${someOf(others.names)}` : ''}`;
  const option = 'To go ahead with fewer copies, pass --accept-degraded (spec.acceptDegraded).';
  const short = someOf(
    unmetPools.map(({ pool, size, placeable }) => `the pool ${pool} has room for ${placeable} of ${size}`),
    3,
  );

  if (unmetPools.length > 0 && !acceptDegraded) {
    const message = `The drain could never finish. ${without}, CRUSH finds too few OSDs for every copy or shard: ${short}. Add a disk where the rule needs one. ${option}`;
    return { verdict: 'CannotDrain', message };
  }
  // A replacement gives the capacity back, so the data need not fit if the replacement does not wait for its drain.
  if (overfull && (removal || !acceptDegraded)) {
    const message = `The data does not fit. ${without}, osd.${overfull.osd} would be ${overfull.percent}% full, and Ceph stops backfill at ${percent(map.backfillfull)}%. Add disks or delete data first.`;
    return { verdict: 'DoesNotFit', message: removal ? message : `${message} ${option}` };
  }
  const moves = describeMoves(figures);
  if (!acceptDegraded) return { verdict: 'Safe', message: moves };

  const blockers = blockersOf(map, pgs.pg_stats, [...osds, ...others.osds]).filter(({ passing }) => !passing);
  if (blockers.length > 0) {
    const named = someOf(
      blockers.map(({ pgid, why }) => `${pgid} ${why}`),
      3,
    );
    const message = `${without}, too few copies would be left: PG ${named}. Bring the other OSDs back, or let recovery finish.`;
    return { verdict: 'TooFewCopies', message };
  }
  const until = unmetPools.length > 0 ? ` PGs stay degraded until there is another disk: ${short}.` : '';
  return { verdict: 'Degraded', message: `${moves} The destroy does not wait for that.${until}` };
}
