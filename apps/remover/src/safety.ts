import { plural } from '@spirula/api';
import { type Safety, wait, type WaitStep } from './facts.ts';

/**
 * The wait that keeps an OSD from being stopped or destroyed, or undefined if it is safe.
 * Safe means that Ceph lists it, and that every PG is clean without it by a report no older than the `out`.
 */
export function untilSafe(id: number, safety: Safety | undefined): WaitStep | undefined {
  if (!safety) return wait('NoStatistics', 'Ceph has given no PG statistics.', 'Check that a manager is active.', 1000);
  const { listed, unreported, drain } = safety;
  const pgsLeft = drain.moving.length + drain.stranded.length;
  if (drain.moving.length > 0) {
    const message = `${plural(pgsLeft, 'PG')} not yet active+clean without osd.${id}, such as ${drain.moving[0]}.`;
    return { ...wait('Recovering', message, 'It goes on when Ceph has finished recovery.', 5000), pgsLeft };
  }
  if (drain.stranded.length > 0) {
    const message = `Ceph is not moving ${plural(pgsLeft, 'PG')} off osd.${id}, such as ${drain.stranded[0]}.`;
    const next = 'If this lasts, no other OSD can take them under their CRUSH rule: cancel, add a disk, and try again.';
    return { ...wait('NowhereToMove', message, next, 5000), pgsLeft };
  }
  // Fresh reports change no PG's state, so no hint will announce them.
  if (drain.stale.length + unreported > 0) {
    return wait(
      'StaleStatistics',
      `Some PGs have not reported since osd.${id} went out.`,
      'OSDs report every few seconds.',
      250,
    );
  }
  return listed
    ? undefined
    : wait('NotSafeToDestroy', `Ceph does not list osd.${id} as safe to destroy.`, 'It is asked again.', 500);
}
