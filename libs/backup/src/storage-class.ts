import { StringMap } from '@spirula/api';
import { kind, type Of } from '@spirula/kube';
import { z } from 'zod';

export const StorageClass = {
  ...kind('storage.k8s.io/v1', 'StorageClass', {
    provisioner: z.string(),
    parameters: StringMap.default({}),
    reclaimPolicy: z.string().default('Delete'),
    volumeBindingMode: z.string().optional(),
  }),
  plural: 'storageclasses',
};
export type StorageClass = Of<typeof StorageClass>;

/** The Secret with which nodes open its volumes. */
export function secretOf({ parameters }: StorageClass): { name: string; namespace: string } | undefined {
  const [name, namespace] = ['name', 'namespace'].map(
    (field) => parameters[`csi.storage.k8s.io/node-stage-secret-${field}`],
  );
  return name && namespace ? { name, namespace } : undefined;
}
