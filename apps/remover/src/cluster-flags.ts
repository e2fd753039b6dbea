import { isFinal, isRemoval, type OsdOperation, reconcileStatusOf, wantsCancel } from '@spirula/api';
import { blocksCleaning, countOf, hasEveryCopy } from '@spirula/ceph';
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
  const stillToCome = [
    'Stopping',
    'Closing',
    'Verifying',
    'Destroying',
    ...(isRemoval(spec) ? ['Wiping', 'Purging'] : []),
  ];
  const isOnItsWay = stillToCome.includes(phase) && reconcileStatusOf(status)?.state !== 'Stalled';
  // A rest does not help a PG that will never be clean by itself, and the balancer may be what makes room for it.
  const isInVain = pgs?.states.some(({ state }) => blocksCleaning(state) && !state.includes('clean'));
  const isRunning = !isPaused && !spec.paused && !isFinal(status.phase);
  const isNeeded = isRunning && !isInVain && (awaitsCleanPgs(operation) || isOnItsWay);
  if (!isNeeded) return holdsBalancer ? { kind: 'startBalancer' } : undefined;
  const isMoving = countOf(pgs?.states ?? [], (state) => hasEveryCopy(state) && !state.includes('clean')) > 0;
  // Guard: the balancer rests until Ceph agrees.
  if (!isBalancerOn || !isMoving) return undefined;
  return holdsBalancer ? { kind: 'stopBalancer' } : record({ holdsBalancer: true });
}
