import { StringMap } from '@spirula/api';
import { kind, type Kube, type Of } from '@spirula/kube';
import { z } from 'zod';
import type { Image } from './rbd.ts';

export const PersistentVolume = kind('v1', 'PersistentVolume', {
  spec: z.object({
    claimRef: z.object({ namespace: z.string(), name: z.string(), uid: z.string().default('') }).optional(),
    storageClassName: z.string().default(''),
    volumeMode: z.string().default('Filesystem'),
    accessModes: z.array(z.string()).default([]),
    csi: z
      .object({
        driver: z.string(),
        volumeHandle: z.string(),
        fsType: z.string().default(''),
        volumeAttributes: StringMap.default({}),
      })
      .optional(),
  }),
  status: z.object({ phase: z.string().optional() }),
});

/** What a backup keeps of its claim, from which a new one can be made. */
export const ClaimFacts = z.object({
  /** As NAMESPACE/NAME. */
  claim: z.string(),
  /** Retention is by this, so a new claim of the same name never pushes out the old one's backups. */
  uid: z.string(),
  storageClass: z.string(),
  volumeMode: z.string(),
  accessModes: z.string(),
  fsType: z.string(),
  encrypted: z.string(),
});
export type ClaimFacts = z.infer<typeof ClaimFacts>;

export interface Volume extends ClaimFacts {
  clusterId: string;
  image: Image;
  dataPool?: string;
  bound: boolean;
}

export const isRbdDriver = (driver: string): boolean => /(^|\.)rbd\.csi\.ceph\.com$/.test(driver);

function volumeOf({ metadata, spec, status }: Of<typeof PersistentVolume>): Volume[] {
  const { csi, claimRef, storageClassName: storageClass, volumeMode, accessModes } = spec;
  if (!csi || !isRbdDriver(csi.driver)) return [];
  const {
    clusterID = '',
    pool = '',
    dataPool,
    radosNamespace = '',
    encrypted = 'false',
    ...rest
  } = csi.volumeAttributes;
  const name = rest.staticVolume === 'true' ? csi.volumeHandle : (rest.imageName ?? '');
  return [
    {
      claim: claimRef ? `${claimRef.namespace}/${claimRef.name}` : metadata.name,
      uid: claimRef?.uid ?? '',
      storageClass,
      volumeMode,
      accessModes: accessModes.join(' '),
      fsType: csi.fsType,
      encrypted,
      clusterId: clusterID,
      image: { pool, namespace: radosNamespace, name },
      dataPool,
      bound: status.phase === 'Bound',
    },
  ];
}

/** The RBD volumes in these pools, of any Ceph cluster. An erasure-coded one is found by either of its pools. */
export async function volumesIn(kube: Pick<Kube, 'list'>, pools: string[]): Promise<Volume[]> {
  return (await kube.list(PersistentVolume, ''))
    .flatMap(volumeOf)
    .filter(({ image, dataPool = '' }) => pools.includes(image.pool) || pools.includes(dataPool))
    .toSorted((a, b) => a.claim.localeCompare(b.claim));
}
