import { isFinal, type OsdOperation } from '@spirula/api';
import { afterLateAct } from '@spirula/controller';
import { Deployment, type Kube, retryOnConflict } from '@spirula/kube';
import type { Move } from '../types.ts';
import { observeSides } from './observe.ts';

/**
 * Deletes a Deployment that a stalled worker created too late, if the handover has ended in the meantime and the other
 * tool (Rook or Spirula) runs the OSD.
 */
export async function compensateStart(
  kube: Kube,
  operation: OsdOperation,
  move: Move,
  made: Deployment,
): Promise<void> {
  const found = await afterLateAct(kube, operation);
  if (found && !isFinal(found.status.phase)) return;
  await retryOnConflict(async () => {
    const { from, to } = await observeSides(kube, operation, move);
    const own = to.deployment?.metadata.uid === made.metadata.uid ? to.deployment : undefined;
    // If the Deployment has been scaled to zero, it belongs to a later handover and is left alone.
    if (own?.spec.replicas && from.deployment) await kube.remove(Deployment, own, 'Background');
  });
}
