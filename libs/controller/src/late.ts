import { annotations, isFinal, type Kind, OsdOperation, type Resource } from '@spirula/api';
import { leaseMs } from '@spirula/bus';
import { type Kube, KubeError, retryOnConflict } from '@spirula/kube';

/**
 * Whether another worker may have taken over the key since the facts were read at `factsAt`. Ceph has no
 * compare-and-set, so a command that was sent this late is checked afterwards, and undone if nothing wants it any more.
 */
export const isLate = (factsAt: number): boolean => Date.now() - factsAt > leaseMs / 2;

/**
 * Throws a conflict if the object has changed since it was read, after which the key is reconciled again. Call this
 * between observing and acting. A request is read before the other facts, so a worker that stalled in between would
 * otherwise act on fresh facts for a request that has since ended.
 */
export async function requireUnchanged(kube: Kube, kind: Kind, { metadata }: Resource): Promise<void> {
  const now = await kube.get(kind, metadata.namespace, metadata.name);
  if (now?.metadata.resourceVersion !== metadata.resourceVersion)
    throw new KubeError(409, `${metadata.name} has changed`);
}

/**
 * Returns the operation as it is after an action that came late, or undefined if the operation is gone. An operation
 * that is still running is annotated, so that no worker can end it on facts from before that action.
 */
export function afterLateAct(kube: Kube, { metadata }: OsdOperation): Promise<OsdOperation | undefined> {
  return retryOnConflict(async () => {
    const found = await kube.get(OsdOperation, metadata.namespace, metadata.name);
    if (found?.metadata.uid !== metadata.uid) return undefined;
    const note = { annotations: { [annotations.lateAct]: new Date().toISOString() } };
    // Guard: no operation ends on facts from before a late act.
    if (isFinal(found.status.phase)) return found;
    return kube.patch(OsdOperation, found, { metadata: note });
  });
}
