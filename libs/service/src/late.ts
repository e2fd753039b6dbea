import { annotations, isFinal, type Kind, OsdOperation, type Resource } from '@spirula/api';
import { leaseMs } from '@spirula/bus';
import { type Kube, KubeError, retryOnConflict } from '@spirula/kube';

/**
 * Whether another worker may have taken the key since facts of this time were read. Ceph has no compare-and-set, so a
 * command that was sent by then is checked afterwards, and taken back if nothing wants it any more.
 */
export const isLate = (factsAt: number): boolean => Date.now() - factsAt > leaseMs / 2;

/**
 * For the moment between observing and acting. A request is read first, so a worker that then stalled would act on
 * fresh facts for a request that has since ended. Throws a conflict, after which the pass looks again.
 */
export async function requireUnchanged(kube: Kube, kind: Kind, { metadata }: Resource): Promise<void> {
  const now = await kube.get(kind, metadata.namespace, metadata.name);
  if (now?.metadata.resourceVersion !== metadata.resourceVersion)
    throw new KubeError(409, `${metadata.name} has changed`);
}

/**
 * The operation as it is after an act that came late, unless it is gone. One that still runs is written to, so that no
 * worker can end it on facts from before that act.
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
