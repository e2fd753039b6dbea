import type { PgDump } from './replies.ts';

const harmless = new Set(['active', 'clean', 'scrubbing', 'deep', 'snaptrim', 'snaptrim_wait']);

function isCleanBut(state: string, also?: string): boolean {
  const parts = state.split('+');
  return (
    parts.includes('active') && parts.includes('clean') && parts.every((part) => harmless.has(part) || part === also)
  );
}

/** active+clean, with at most routine work under way. */
export const isClean = (state: string): boolean => isCleanBut(state);

/** How far an OSD is from being needed by no PG. Each PG counts once, under the first heading that fits. */
export interface Drain {
  /** Clean, yet still on the OSD, with nowhere else to go. */
  stranded: string[];
  /** Not active+clean, or still on the OSD. */
  moving: string[];
  /** Clean without the OSD, but only by a report from before the `out`. */
  stale: string[];
}

export function drainOf({ pg_stats }: PgDump, osd: number, outEpoch: number): Drain {
  const drain: Drain = { stranded: [], moving: [], stale: [] };
  for (const { pgid, state, up, acting, reported_epoch } of pg_stats) {
    // A PG that is clean but remapped has all its copies, only not where CRUSH wants them.
    const whole = isCleanBut(state, 'remapped');
    if (whole && acting.includes(osd) && !up.includes(osd)) drain.stranded.push(pgid);
    else if (!whole || up.includes(osd) || acting.includes(osd)) drain.moving.push(pgid);
    else if (reported_epoch < outEpoch) drain.stale.push(pgid);
  }
  return drain;
}
