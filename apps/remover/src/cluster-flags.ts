import { type OsdOperation, wantsCancel } from '@spirula/api';
import { decideBackfillFlag } from '@spirula/movement';
import type { CephFacts, Facts } from './facts.ts';
import type { Step } from './steps.ts';

/** Whether an operation has a pg-upmap entry or a cluster flag to undo in Ceph. It may, even after it has ended. */
export const owesCeph = ({ status }: OsdOperation): boolean =>
  Boolean(status.pinned ?? status.holdsBackfill ?? status.holdsBalancer);

/** Returns the next step in setting or unsetting what an operation changes for the whole cluster. */
export function decideClusterFlags({ operation, now }: Facts, { map }: CephFacts, isPaused = false): Step | undefined {
  const { phase, steering, holdsBalancer } = operation.status;
  if (holdsBalancer) return { kind: 'startBalancer' };
  const isRunning = phase === 'Draining' && !isPaused && !wantsCancel(operation);
  return decideBackfillFlag(
    operation.status,
    map,
    now,
    isRunning && (steering === 'Pinning' || steering === 'Redirecting'),
  );
}
