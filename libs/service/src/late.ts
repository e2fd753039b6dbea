import { leaseMs } from '@spirula/bus';

/**
 * Whether another worker may have taken the key since facts of this time were read. Ceph has no compare-and-set, so a
 * command that was sent by then is checked afterwards, and taken back if nothing wants it any more.
 */
export const isLate = (factsAt: number): boolean => Date.now() - factsAt > leaseMs / 2;
