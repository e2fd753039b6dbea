import { randomUUID } from 'node:crypto';
import { StringMap } from '@spirula/api';
import { Claim, kind, type Kube, type Manifest, Namespace } from '@spirula/kube';
import { z } from 'zod';
import type { Backup } from './catalogue.ts';
import type { Target } from './restore.ts';
import { isRbdDriver, PersistentVolume } from './volumes.ts';

const StorageClass = {
  ...kind('storage.k8s.io/v1', 'StorageClass', {
    provisioner: z.string(),
    parameters: StringMap.default({}),
    mountOptions: z.array(z.string()).optional(),
  }),
  plural: 'storageclasses',
};

export interface NewClaim {
  image: Target;
  /** Call it once the image is whole, so that no pod mounts a part of it. */
  create(): Promise<void>;
}

interface Wish {
  namespace: string;
  name: string;
  storageClass: string;
  /** Those of the Ceph cluster that the image is written to. */
  clusterIds: string[];
}

/** Plans a claim on one of Ceph-CSI's static volumes. Throws if it could not be made. */
export async function planClaim(kube: Kube, backup: Backup, wish: Wish): Promise<NewClaim> {
  const { namespace, name, storageClass: storageClassName, clusterIds } = wish;
  const [space, existing, storageClass] = await Promise.all([
    kube.get(Namespace, '', namespace),
    kube.get(Claim, namespace, name),
    storageClassName ? kube.get(StorageClass, '', storageClassName) : undefined,
  ]);
  if (!space) throw new Error(`There is no namespace ${namespace}. Create it first.`);
  if (existing)
    throw new Error(`The claim ${namespace}/${name} exists, and a restore never writes over one. Choose another name.`);
  if (!storageClass || !isRbdDriver(storageClass.provisioner))
    throw new Error(`There is no RBD StorageClass "${storageClassName}". Name one with --storage-class.`);
  const { provisioner: driver, parameters, mountOptions } = storageClass;
  const { clusterID = '', pool = '', dataPool, imageFeatures = 'layering' } = parameters;
  if (!clusterIds.includes(clusterID))
    throw new Error(
      `The StorageClass ${storageClassName} is of the Ceph cluster ${clusterID}. Pass -n ${clusterID}, or --cluster-id.`,
    );
  if (backup.encrypted === 'true' || parameters.encrypted === 'true')
    throw new Error(
      'Ceph-CSI keeps the passphrase of an encrypted volume by its old name. Restore it with --to-image.',
    );

  const image = { pool, namespace: '', name: `restored-${randomUUID()}`, dataPool, features: imageFeatures };
  const secret = (field: string): string | undefined => parameters[`csi.storage.k8s.io/node-stage-secret-${field}`];
  const common = { storageClassName, volumeMode: backup.volumeMode, accessModes: backup.accessModes.split(' ') };
  const storage = String(backup.size);
  const volume: Manifest = {
    metadata: { name: image.name },
    spec: {
      ...common,
      capacity: { storage },
      claimRef: { namespace, name },
      persistentVolumeReclaimPolicy: 'Retain',
      mountOptions,
      csi: {
        driver,
        volumeHandle: image.name,
        fsType: backup.fsType || undefined,
        nodeStageSecretRef: secret('name') && { name: secret('name'), namespace: secret('namespace') },
        volumeAttributes: { clusterID, pool, dataPool, imageFeatures, staticVolume: 'true' },
      },
    },
  };
  const claim = {
    metadata: { name, namespace },
    spec: { ...common, volumeName: image.name, resources: { requests: { storage } } },
  };
  await Promise.all([kube.mayCreate(Claim, claim), kube.mayCreate(PersistentVolume, volume)]);
  const create = async (): Promise<void> => {
    await kube.create(PersistentVolume, volume);
    await kube.create(Claim, claim);
  };
  return { image, create };
}
