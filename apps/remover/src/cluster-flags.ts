import { isFinal, type OsdOperation, reconcileStatusOf, wantsCancel } from '@spirula/api';
import { countOf, hasEveryCopy } from '@spirula/ceph';
import { record } from '@spirula/controller';
import { decideBackfillFlag } from '@spirula/movement';
import type { CephFacts, Facts } from './facts.ts';
import type { Step } from './steps.ts';

/** Whether an operation has a pg-upmap entry or a cluster flag to undo in Ceph. It may, even after it has ended. */
export const owesCeph = ({ status }: OsdOperation): boolean =>
  Boolean(status.pinned ?? status.holdsBackfill ?? status.holdsBalancer);

/** Whether an operation waits only because Ceph destroys and purges nothing while some PG is not clean. */
export const awaitsCleanPgs = ({ status }: OsdOperation): boolean =>
  ['OtherPgsNotClean', 'CephRefused'].includes(status.waiting?.reason ?? '');

/** Returns the next step in setting or unsetting what an operation changes for the whole cluster. */
export function decideClusterFlags({ operation, now }: Facts, ceph: CephFacts, isPaused = false): Step | undefined {
  const { phase, steering } = operation.status;
  const isRunning = !isPaused && !wantsCancel(operation);
  return (
    decideBalancer(operation, ceph, isPaused) ??
    decideBackfillFlag(
      operation.status,
      ceph.map,
      now,
      isRunning && phase === 'Draining' && (steering === 'Pinning' || steering === 'Redirecting'),
    )
  );
}

/**
 * A balancer that begins new moves before the last have ended never lets every PG be clean at once, which Ceph demands
 * for a destroy or a purge. So it is switched off until those are done, and the moves that it has begun finish. That is
 * recorded first. A balancer that someone else has switched off is left for them to switch on.
 */
function decideBalancer(
  operation: OsdOperation,
  { pgs, isBalancerOn }: CephFacts,
  isPaused: boolean,
): Step | undefined {
  const { spec, status } = operation;
  const { phase = '', holdsBalancer } = status;
  const isTearingDown = ['Stopping', 'Closing', 'Verifying', 'Destroying', 'Wiping', 'Purging'].includes(phase);
  const isOtherwiseStalled = reconcileStatusOf(status)?.state === 'Stalled';
  const isNeeded =
    !isPaused &&
    !spec.paused &&
    !isFinal(status.phase) &&
    (awaitsCleanPgs(operation) || (isTearingDown && !isOtherwiseStalled));
  if (!isNeeded) return holdsBalancer ? { kind: 'startBalancer' } : undefined;
  const isMoving = countOf(pgs?.states ?? [], (state) => hasEveryCopy(state) && !state.includes('clean')) > 0;
  // Guard: the balancer rests until Ceph agrees.
  if (!isBalancerOn || !isMoving) return undefined;
  return holdsBalancer ? { kind: 'stopBalancer' } : record({ holdsBalancer: true });
}
