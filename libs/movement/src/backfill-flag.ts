import type { OsdOperationStatus } from '@spirula/api';
import type { OsdMap } from '@spirula/ceph';
import { record, type RecordStep } from '@spirula/controller';

export const backfillFlag = 'norebalance';

export interface BackfillFlagStep {
  kind: 'holdBackfill';
  on: boolean;
}

/** If the entries cannot be written, as without a manager, moving too much is better than stopping all of the cluster's backfill. */
const longestHoldMs = 600_000;

/**
 * Ceph drops an upmap that changes nothing, so those that keep PGs in place can be written only after the change of
 * weight that would move them. Ceph's norebalance flag covers the seconds in between, and holds back no recovery. The
 * flag is recorded in the operation's status before it is set. If someone else has set it, it is left for them to unset.
 */
export function decideBackfillFlag(
  { steeredAt = '', holdsBackfill }: OsdOperationStatus,
  { flags }: OsdMap,
  now: number,
  isWriting: boolean,
): BackfillFlagStep | RecordStep | undefined {
  const isSet = flags.includes(backfillFlag);
  const isOverdue = now - Date.parse(steeredAt) > longestHoldMs;
  if (isWriting && !isOverdue) {
    if (isSet) return undefined;
    return holdsBackfill ? { kind: 'holdBackfill', on: true } : record({ holdsBackfill: true });
  }
  if (!holdsBackfill) return undefined;
  return isSet ? { kind: 'holdBackfill', on: false } : record({ holdsBackfill: undefined });
}
