import type { Kind, Resource } from '@spirula/api';
import { leaseMs } from '@spirula/bus';
import { type Kube, KubeError } from '@spirula/kube';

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
