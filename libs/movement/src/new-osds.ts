import type { OsdRecord } from '@spirula/api';
import type { Policy } from '@spirula/storage-spec';
import { limitsMovement } from './limit.ts';

/** With less data than this, as in a new cluster, nothing is gained by choosing when it moves. */
export const worthHoldingBytes = 256 * 2 ** 20;

export interface ParkFacts {
  record: Pick<OsdRecord, 'initialWeight'>;
  policy: Policy;
  storedBytes: number;
  /** Whether the OSD has taken a kept id, and so has a CRUSH weight already. */
  isInCrush: boolean;
  /** Whether an operation is waiting to copy to a new OSD on its node. */
  isSuccessor: boolean;
}

/** Returns which of an OSD's weights is to be held at next to nothing, if any. The function is pure. */
export function decideParking({
  record,
  policy,
  storedBytes,
  isInCrush,
  isSuccessor,
}: ParkFacts): 'crush' | 'override' | undefined {
  // The copies of a replaced disk come back at once, unless the policy limits movement.
  if (isInCrush) return limitsMovement(policy) && storedBytes >= worthHoldingBytes ? 'override' : undefined;
  // Whoever states a weight of 0 means to raise it themselves.
  return isSuccessor || (record.initialWeight !== 0 && storedBytes >= worthHoldingBytes) ? 'crush' : undefined;
}
