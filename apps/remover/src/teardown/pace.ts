import { type OsdOperation, plural, type Refusal } from '@spirula/api';
import { arrivals, isWhole, type Pg, placed, poolsOf } from '@spirula/ceph';
import { type CephFacts, type Held, idsOf } from '../facts.ts';
import { askForForecast, type PgUpmap, stall, type Step, wait } from '../steps.ts';
import { withProgress } from './progress.ts';

// Ceph drops any pg-upmap entry that maps to an OSD that is out, so PGs cannot be held back once the OSD is marked out.
// A paced drain therefore comes first: pg-upmap entries send a few PGs at a time to where CRUSH will put them, and
// marking the OSD out then moves nothing.

export const noUpmap: Refusal = {
  reason: 'UpmapUnsupported',
  message: 'pace needs upmaps. Run "ceph osd set-require-min-compat-client luminous", or leave pace out.',
};

/** The monitors commit about once a second, so a longer step would keep a cancel or a pause waiting. */
const pgUpmapsPerStep = 32;

/**
 * Returns how many PGs may move at once, or undefined for no limit. Data that has already lost a copy is not held back.
 */
function paceOf({ operation: { spec }, members }: Held): number | undefined {
  return spec.acceptDegraded || members.some(({ osd, state }) => state !== 'Live' || !osd?.up) ? undefined : spec.pace;
}

/** Returns the next step of a paced drain, or undefined when it is time to mark the OSDs out. */
export function paceMoves(held: Held): Step | undefined {
  const { operation, members, ceph, forecastResult } = held;
  const { map, pgs } = ceph;
  const pace = paceOf(held);
  if (pace === undefined) return undefined;
  if (!map.allowsUpmap) return stall(noUpmap.reason, noUpmap.message, 'The drain goes on after either.');
  if (!pgs) return wait('NoStatistics', 'Ceph has given no PG statistics.', 'Check that a manager is active.', 1000);

  const { pinned = [], pinning = [], forecast } = operation.status;
  const [begun, latest] = [new Set(pinned), new Set(pinned.slice(-pace))];
  const poolOf = poolsOf(map);
  const differs = ({ pgid }: Pg, from: number[], to: number[] | undefined): boolean => {
    const pool = poolOf(pgid);
    return pool !== undefined && to !== undefined && arrivals(from, to, pool).length > 0;
  };
  const isMoving = (pg: Pg): boolean => {
    const pgUpmap = begun.has(pg.pgid) ? map.pgUpmaps.get(pg.pgid) : undefined;
    // Ceph drops a pg-upmap entry that matches CRUSH's own placement. Only a fresh report from the PG then shows that
    // the PG has arrived.
    const unconfirmed = pgUpmap
      ? differs(pg, pg.acting, pgUpmap)
      : latest.has(pg.pgid) && pg.reported_epoch < map.epoch;
    return unconfirmed || !isWhole(pg.state);
  };
  const moving = pgs.pg_stats.filter(isMoving);
  const queued = Math.max(0, (forecast?.pgs ?? 0) - pinned.length);
  const pacing = withProgress(
    held,
    wait(
      'Pacing',
      `${plural(moving.length, 'PG')} moving, and about ${queued} waiting.`,
      `At most ${pace} move at once.`,
      1000,
    ),
    { pgs: queued, bytes: queued && ((forecast?.bytes ?? 0) * queued) / (forecast?.pgs ?? 1), moving: moving.length },
  );
  if (moving.length >= pace && pinning.length === 0) return pacing;
  if (!forecastResult) return askForForecast(held, idsOf(members));

  const pgUpmapsFor = (candidates: Pg[]): PgUpmap[] =>
    candidates
      .map((pg) => ({ pg, osds: forecastResult.goal.get(pg.pgid)?.up ?? [] }))
      .filter(({ pg, osds }) => placed(osds).length === poolOf(pg.pgid)?.size && differs(pg, pg.up, osds))
      .map(({ pg: { pgid }, osds }) => ({
        pgid,
        osds,
        // A pg-upmap-items entry that points at a draining OSD would send the PG straight back. Ceph drops such an
        // entry in any case when the OSD is marked out.
        dropRedirects: map.redirects.get(pgid)?.some((to) => idsOf(members).includes(to)) ?? false,
      }));
  // The last pg-upmap entries were recorded, but Ceph did not confirm them. Unless they are sent again, marking the
  // OSDs out moves their PGs all at once.
  if (pinning.length > 0)
    return { kind: 'setPgUpmaps', pgUpmaps: pgUpmapsFor(pgs.pg_stats.filter(({ pgid }) => pinning.includes(pgid))) };

  const unsettled = new Set(moving);
  const waiting = pgs.pg_stats.filter((pg) => !begun.has(pg.pgid) && !map.pgUpmaps.has(pg.pgid) && !unsettled.has(pg));
  const pgUpmaps = pgUpmapsFor(waiting).slice(0, Math.min(pace - moving.length, pgUpmapsPerStep));
  if (pgUpmaps.length > 0) return { kind: 'setPgUpmaps', pgUpmaps };
  return moving.length > 0 ? pacing : undefined;
}

/**
 * Removes the operation's pg-upmap entries once the OSDs are out. By then Ceph has dropped the entries that match
 * CRUSH's own placement. Removing any other entry moves its PG, so the removal is paced too.
 */
export function releasePins(held: Held): Step | undefined {
  const { operation, ceph } = held;
  const step = dropPgUpmaps(operation, ceph);
  const pace = paceOf(held);
  if (step?.kind !== 'removePgUpmaps' || pace === undefined) return step;
  const settled = ceph.pgs?.pg_stats.every((pg) => isWhole(pg.state) && pg.reported_epoch >= ceph.map.epoch);
  if (settled) return { kind: 'removePgUpmaps', pgids: step.pgids.slice(0, pace) };
  const left = operation.status.pinned?.filter((pgid) => ceph.map.pgUpmaps.has(pgid)) ?? [];
  const message = `${plural(left.length, 'PG')} not yet where CRUSH puts them.`;
  return withProgress(held, wait('Pacing', message, `At most ${pace} move at once.`, 1000));
}

export function dropPgUpmaps({ status: { pinned } }: OsdOperation, { map }: CephFacts): Step | undefined {
  if (!pinned) return undefined;
  const pgids = pinned.filter((pgid) => map.pgUpmaps.has(pgid));
  if (pgids.length > 0) return { kind: 'removePgUpmaps', pgids: pgids.slice(0, pgUpmapsPerStep) };
  return { kind: 'record', fields: { pinned: undefined, pinning: undefined } };
}
