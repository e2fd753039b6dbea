import type { CephOsd, Crush } from '@spirula/ceph';

// Ceph drops every upmap to an OSD that is out or has no CRUSH weight. So an OSD whose PGs Spirula wants to choose is
// "parked": one of its two weights is the least that Ceph can store. CRUSH then gives it next to no PG, while pg-upmap
// entries can give it any. The balancer leaves such an OSD alone too, since it neither adds PGs to an OSD that has too
// many for its weight, nor changes a PG that has a pg-upmap entry.

/** Ceph stores weights in units of 1/65,536, and rounds this value down to one unit. */
export const parkedWeight = 0.00002;

export const isParkedWeight = (weight = 0): boolean => weight > 0 && weight < 1.5 * parkedWeight;

/** Whether an OSD is parked, by its override weight or by its CRUSH weight. */
export const isParked = ({ id, reweight }: CephOsd, crush?: Crush): boolean =>
  isParkedWeight(reweight) || isParkedWeight(crush?.weightOf(id));

/** Returns the CRUSH weight that Ceph gives a new OSD of this size. */
export const weightForSize = (bytes: number): number => Math.max(0.0001, Number((bytes / 2 ** 40).toFixed(4)));
