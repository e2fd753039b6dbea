import type { Layout, Part } from '../parts.ts';
import type { Stack } from '../stack.ts';
import { type KubeObject, rookObject } from './object.ts';

export interface Pool {
  name: string;
  at: string;
  layout: Layout;
}

/** Returns the pools that a part creates in Ceph. The pool that holds the headers of RBD images comes first. */
export function poolsOf(part: Part): Pool[] {
  if (part.kind === 'ReplicatedPool') return [{ name: part.name, at: part.at, layout: part }];
  if (part.kind === 'Zone')
    return (['metadataPool', 'dataPool'] as const).map((key) => ({
      name: part.name,
      at: `${part.at}: ${key}`,
      layout: part[key],
    }));
  if (part.kind !== 'ErasureCodedPool') return [];
  const { name, at, failureDomain, deviceClass, crushRoot, codingChunks } = part;
  // Losing the metadata pool loses the data too, so the metadata pool must survive as many failures as the data pool.
  const layout = part.metadata ?? { failureDomain, deviceClass, crushRoot, size: Math.max(3, codingChunks + 1) };
  return [
    { name: `${name}-metadata`, at: `${at}: metadata`, layout },
    { name, at, layout: part },
  ];
}

export function poolSpec(layout: Layout): object {
  const { failureDomain, deviceClass, crushRoot, parameters, quotas } = layout;
  const copies =
    'size' in layout
      ? {
          replicated: {
            size: layout.size,
            replicasPerFailureDomain: layout.replicasPerFailureDomain,
            requireSafeReplicaSize: true,
          },
        }
      : { erasureCoded: { dataChunks: layout.dataChunks, codingChunks: layout.codingChunks } };
  return { failureDomain, deviceClass, crushRoot, parameters, quotas, ...copies };
}

const secretRoles = {
  provisioner: ['provisioner', 'controller-expand', 'controller-publish', 'controller-modify'],
  node: ['node-stage', 'node-publish'],
};

export function blockPoolObjects(stack: Stack, part: Part<'ReplicatedPool' | 'ErasureCodedPool'>): KubeObject[] {
  const { namespace } = stack.clusterOf(part);
  const pools = poolsOf(part);
  const { name = part.name, isDefault, fsType, imageFeatures, mountOptions, parameters } = part.storageClass;
  const secrets = Object.entries(secretRoles).flatMap(([secret, roles]) =>
    roles.flatMap((role) => [
      [`csi.storage.k8s.io/${role}-secret-name`, `rook-csi-rbd-${secret}`],
      [`csi.storage.k8s.io/${role}-secret-namespace`, namespace],
    ]),
  );
  const storageClass = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name, ...(isDefault && { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } }) },
    provisioner: `${stack.operatorNamespace}.rbd.csi.ceph.com`,
    reclaimPolicy: 'Retain',
    allowVolumeExpansion: true,
    mountOptions,
    parameters: {
      ...parameters,
      ...(Object.fromEntries(secrets) as object),
      clusterID: namespace,
      pool: pools[0]?.name,
      dataPool: pools[1]?.name,
      imageFormat: '2',
      imageFeatures,
      'csi.storage.k8s.io/fstype': fsType,
    },
  };
  return [
    ...pools.map((pool) => rookObject('CephBlockPool', namespace, pool.name, poolSpec(pool.layout))),
    storageClass,
  ];
}
