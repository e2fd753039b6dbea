import type { Change, OsdMap } from '@spirula/ceph';
import { type Kube, ConfigMapStore } from '@spirula/kube';
import { z } from 'zod';

const AdmittedOperation = z.object({
  name: z.string(),
  removal: z.boolean(),
  rebuild: z.boolean().optional(),
  osds: z.array(z.object({ id: z.number(), uuid: z.string() })),
  domains: z.array(z.string()),
});
export type AdmittedOperation = z.infer<typeof AdmittedOperation>;

/**
 * Reads the ConfigMap of the operations that have begun, keyed by uid. A new operation is checked against this list and
 * joins it by compare-and-set, so two operations that arrive together cannot overlook each other.
 */
export function readAdmissions(
  kube: Kube,
  namespace: string,
  cluster: string,
): Promise<ConfigMapStore<AdmittedOperation>> {
  return ConfigMapStore.read(kube, { namespace, cluster, purpose: 'operations', schema: AdmittedOperation });
}

/** Returns the operations that still have an OSD to destroy, each with only the OSDs that are not yet destroyed. */
export function stillDraining(admissions: AdmittedOperation[], { osds }: OsdMap): AdmittedOperation[] {
  const uuids = new Set(osds.map(({ uuid }) => uuid));
  return admissions
    .map((admission) => ({ ...admission, osds: admission.osds.filter(({ uuid }) => uuids.has(uuid)) }))
    .filter((admission) => admission.osds.length > 0);
}

export function changeOf(admissions: { removal: boolean; osds: { id: number }[] }[]): Change {
  const ids = (removal: boolean): number[] =>
    admissions.filter((admission) => admission.removal === removal).flatMap(({ osds }) => osds.map(({ id }) => id));
  return { out: ids(false), crushWeights: ids(true).map((id) => ({ id, weight: 0 })) };
}
