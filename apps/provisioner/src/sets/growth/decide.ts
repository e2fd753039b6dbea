import { osdNames, reconciling, type ReconcileStatus } from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import type { DisruptionReservation } from '@spirula/disruptions';

export interface GrowthFacts {
  osd: CephOsd;
  /** The sizes of the OSD's claims in bytes, now and when its pod started. */
  sizes: { now: number[]; atStart: number[] };
  /** The reservation that anyone has for this OSD. */
  own?: DisruptionReservation;
  /** The reservations of all OSDs that are up or in. */
  active: DisruptionReservation[];
  /** The result of the preflight check for the OSD's next pod. It is absent until asked for. */
  start?: { blocker?: ReconcileStatus };
  /**
   * Whether this OSD may stop together with every OSD that has a reservation or is leaving, as in a node drain. It is
   * absent until asked for.
   */
  stop?: { blocker?: ReconcileStatus };
}

export type GrowthStep =
  | { kind: 'ask'; for: 'start' | 'stop' }
  | { kind: 'reserve' | 'restart' | 'release' }
  /** The OSD uses all of its claims, or else another owner has reserved it and `reserved` is set. */
  | { kind: 'done'; reserved?: true }
  | { kind: 'wait'; reconcileStatus: ReconcileStatus };

const wait = (reconcileStatus: ReconcileStatus): GrowthStep => ({ kind: 'wait', reconcileStatus });

export const growing = (id: number): ReconcileStatus =>
  reconciling('Growing', `osd.${id} is restarting to use its larger claim.`, 'It takes seconds.');

/**
 * Returns the next step for an OSD whose claim may have grown. BlueStore uses new space only when it starts, so a claim
 * that grew needs a restart. One OSD restarts at a time.
 */
export function decideGrowth({ osd, sizes, own, active, start, stop }: GrowthFacts): GrowthStep {
  // If another owner has a reservation for this OSD, the growth must neither use nor release that reservation.
  if (own && own.owner !== 'ClaimGrowth') return { kind: 'done', reserved: true };
  if (!sizes.now.some((size, index) => size > (sizes.atStart[index] ?? Infinity))) {
    if (!own) return { kind: 'done' };
    return osd.up && osd.upFrom > own.upFrom ? { kind: 'release' } : wait(growing(osd.id));
  }
  const need = `osd.${osd.id} must restart to use its larger claim`;
  if (osd.up && !own && active.length > 0)
    return wait(reconciling('WaitingForTurn', `${need}.`, `It goes after ${osdNames(active.map(({ id }) => id))}.`));
  if (!start) return { kind: 'ask', for: 'start' };
  if (start.blocker) return own ? { kind: 'release' } : wait(start.blocker);
  if (!osd.up) return { kind: 'restart' };
  if (!own) return { kind: 'reserve' };
  if (!stop) return { kind: 'ask', for: 'stop' };
  if (!stop.blocker) return { kind: 'restart' };
  if (stop.blocker.state === 'Stalled') return wait(stop.blocker);
  return wait(
    reconciling('NotOkToStop', `${need}, and that is not safe now.`, 'It goes when every PG can do without it.'),
  );
}
