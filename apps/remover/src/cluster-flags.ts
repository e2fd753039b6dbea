import { type OsdOperation, wantsCancel } from '@spirula/api';
import { record } from '@spirula/controller';
import type { CephFacts, Facts } from './facts.ts';
import type { Step } from './steps.ts';

export const backfillFlag = 'norebalance';

/** If the entries cannot be written, as without a manager, moving too much is better than stopping all of the cluster's backfill. */
const longestHoldMs = 600_000;

/** Whether an operation has a pg-upmap entry or a cluster flag to undo in Ceph. It may, even after it has ended. */
export const owesCeph = ({ status }: OsdOperation): boolean =>
  Boolean(status.pinned ?? status.holdsBackfill ?? status.holdsBalancer);

/**
 * Upmaps that keep PGs in place can be written only after the change of weight that would move them. Ceph's norebalance
 * flag covers the seconds in between, and holds back no recovery. The flag is recorded in the operation's status before
 * it is set. If someone else has set it, it is left for them to unset.
 */
export function decideClusterFlags({ operation, now }: Facts, { map }: CephFacts, isPaused = false): Step | undefined {
  const { phase, steering, steeredAt = '', holdsBackfill, holdsBalancer } = operation.status;
  if (holdsBalancer) return { kind: 'startBalancer' };
  const isSet = map.flags.includes(backfillFlag);
  const isOverdue = now - Date.parse(steeredAt) > longestHoldMs;
  const isWriting = (steering === 'Pinning' || steering === 'Redirecting') && !isPaused && !isOverdue;
  if (isWriting && phase === 'Draining' && !wantsCancel(operation)) {
    if (isSet) return undefined;
    return holdsBackfill ? { kind: 'holdBackfill', on: true } : record({ holdsBackfill: true });
  }
  if (!holdsBackfill) return undefined;
  return isSet ? { kind: 'holdBackfill', on: false } : record({ holdsBackfill: undefined });
}
