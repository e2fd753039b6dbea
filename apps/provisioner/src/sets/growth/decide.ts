import { osdNames, reconciling, type ReconcileStatus } from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import type { DisruptionReservation } from '@spirula/disruptions';

export interface GrowthFacts {
  osd: CephOsd;
  /** The sizes of the OSD's claims in bytes, with that of the data claim first, now and when its pod started. */
  sizes: { now: number[]; atStart: number[] };
  /** The reservation that anyone has for this OSD. */
  own?: DisruptionReservation;
  /** The reservations of all OSDs that are up or in. */
  active: DisruptionReservation[];
  /** Whether the spec has `allowOsdCrushWeightUpdate`. */
  updatesWeight?: boolean;
  /** The OSD's CRUSH weight, which is in TiB. It is absent until asked for. */
  crushWeight?: number;
  /** The result of the preflight check for the OSD's next pod. It is absent until asked for. */
  start?: { blocker?: ReconcileStatus };
  /**
   * Whether this OSD may stop together with every OSD that has a reservation or is leaving, as in a node drain. It is
   * absent until asked for.
   */
  stop?: { blocker?: ReconcileStatus };
}

export type GrowthQuestion = { kind: 'ask'; for: 'start' | 'stop' | 'weight' };
export type GrowthStep =
  | GrowthQuestion
  | { kind: 'reserve' | 'restart' | 'release' | 'done' }
  | { kind: 'raiseWeight'; weight: number }
  | { kind: 'wait'; reconcileStatus: ReconcileStatus };

const wait = (reconcileStatus: ReconcileStatus): GrowthStep => ({ kind: 'wait', reconcileStatus });

export const growing = (id: number): ReconcileStatus =>
  reconciling('Growing', `osd.${id} is restarting to use its larger claim.`, 'It takes seconds.');

/**
 * Returns the next step for an OSD whose claim may have grown. BlueStore uses new space only when it starts, so a claim
 * that grew needs a restart. One OSD restarts at a time.
 */
export function decideGrowth(facts: GrowthFacts): GrowthStep {
  const { osd, sizes, own, active, start, stop } = facts;
  // If another owner has a reservation for this OSD, the growth must neither use nor release that reservation.
  if (own && own.owner !== 'ClaimGrowth') return { kind: 'done' };
  if (!sizes.now.some((size, index) => size > (sizes.atStart[index] ?? Infinity))) {
    if (!own) return decideWeight(facts);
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

/**
 * Updates the CRUSH weight to the claim's size as Rook does: only upwards, and only by more than 1%. A weight of zero
 * means that someone is draining the OSD, and is left alone.
 */
function decideWeight({ osd, sizes, updatesWeight, crushWeight }: GrowthFacts): GrowthStep {
  if (!updatesWeight || !osd.up) return { kind: 'done' };
  if (crushWeight === undefined) return { kind: 'ask', for: 'weight' };
  const weight = (sizes.now[0] ?? 0) / 2 ** 40;
  return crushWeight > 0 && weight > crushWeight * 1.01 ? { kind: 'raiseWeight', weight } : { kind: 'done' };
}
