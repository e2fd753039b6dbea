import { CsiImages, CsiSource, isRbd } from '@spirula/ceph-access/csi';
import { kind, type Kube, type Of } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';
import type { Cluster } from './ceph.ts';
import { type Image, noneIfAbsent } from './rbd.ts';
import type { Tools } from './tools.ts';

export const PersistentVolume = kind('v1', 'PersistentVolume', {
  spec: z.object({
    claimRef: z.object({ namespace: z.string(), name: z.string(), uid: z.string().default('') }).optional(),
    storageClassName: z.string().default(''),
    volumeMode: z.string().default('Filesystem'),
    accessModes: z.array(z.string()).default([]),
    csi: CsiSource.extend({ fsType: z.string().default('') }).optional(),
  }),
  status: z.object({ phase: z.string().optional() }),
});

/** What a backup keeps of its claim, from which a new one can be made. */
export const ClaimFacts = z.object({
  /** The PVC, as NAMESPACE/NAME. */
  claim: z.string(),
  /** Retention is by this, so a new claim of the same name never pushes out the old one's backups. */
  uid: z.string(),
  storageClass: z.string(),
  volumeMode: z.string(),
  accessModes: z.string(),
  fsType: z.string(),
  encrypted: z.string(),
  /** The volume's handle, for which Ceph-CSI has wrapped its passphrase. */
  volumeId: z.string().optional(),
  kmsId: z.string().optional(),
  /** It is "file" for fscrypt. Ceph-CSI's default is "block", which is LUKS. */
  encryptionType: z.string().optional(),
});
export type ClaimFacts = z.infer<typeof ClaimFacts>;

export interface Volume extends ClaimFacts {
  clusterId: string;
  image: Image;
  dataPool?: string;
  bound: boolean;
  /** Why its image cannot be found. */
  lost?: string;
}

/** The name of a claim or an image begins with this while a restore fills it. */
export const restoringPrefix = 'spirula-restoring-';

/** Ceph-CSI reads its flags in this way. */
export const isTrue = (text = ''): boolean => /^(1|t|true)$/i.test(text);

export interface Scope {
  /** The Ceph cluster's namespace, which holds the ConfigMap with the times of the last backups. */
  namespace: string;
  /** The clusterIDs that mean this cluster, whatever Ceph-CSI's configuration says. */
  clusterIds: string[];
  pools: string[];
}

export type Locator = Pick<CsiImages, 'locate'>;

export function locatorFor(
  kube: Kube,
  { rbd }: Tools,
  { fsid, monHost }: Cluster,
  scope: Omit<Scope, 'pools'>,
): Locator {
  const hasImage = async (image: Image): Promise<boolean> =>
    (await rbd.images(image).catch(noneIfAbsent)).some((name) => name === image.name);
  return new CsiImages(kube, { ...scope, monHost, fsid: () => Promise.resolve(fsid), hasImage });
}

async function volumeOf(locator: Locator, { metadata, spec, status }: Of<typeof PersistentVolume>): Promise<Volume[]> {
  const { csi, claimRef, storageClassName: storageClass, volumeMode, accessModes } = spec;
  if (!csi) return [];
  const found = await locator
    .locate(csi)
    .catch((error: unknown) => ({ in: 'unknown', why: `the search for it failed (${messageOf(error)})` }) as const);
  if (found.in === 'anotherCluster') return [];
  const { clusterID = '', pool = '', dataPool, encrypted = 'false', encryptionKMSID } = csi.volumeAttributes;
  const fix = `If it is of this Ceph cluster, add --cluster-id=${clusterID}, or clusterIds in a stack.`;
  return [
    {
      claim: claimRef ? `${claimRef.namespace}/${claimRef.name}` : metadata.name,
      uid: claimRef?.uid ?? '',
      storageClass,
      volumeMode,
      accessModes: accessModes.join(' '),
      fsType: csi.fsType,
      encrypted,
      volumeId: csi.volumeHandle,
      kmsId: encryptionKMSID,
      encryptionType: csi.volumeAttributes.encryptionType,
      clusterId: clusterID,
      dataPool,
      bound: status.phase === 'Bound',
      ...(found.in === 'thisCluster'
        ? { image: found.image }
        : {
            image: { pool, namespace: '', name: '' },
            lost: `Its image cannot be found, because ${found.why}. ${fix}`,
          }),
    },
  ];
}

/**
 * This cluster's RBD volumes in the pools. An erasure-coded one is found by either of its pools. Throws if a pool is
 * misnamed, which would else be a success that backs up nothing.
 */
export async function findVolumes(kube: Kube, tools: Tools, cluster: Cluster, scope: Scope): Promise<Volume[]> {
  const { pools } = scope;
  const locator = locatorFor(kube, tools, cluster, scope);
  const inPools = (await kube.list(PersistentVolume, '')).filter(({ spec: { csi, claimRef } }) => {
    if (claimRef?.name.startsWith(restoringPrefix)) return false;
    const { pool = '', dataPool = '' } = csi?.volumeAttributes ?? {};
    return csi && isRbd(csi) && (pools.includes(pool) || pools.includes(dataPool));
  });
  const own: Volume[] = [];
  for (const volume of inPools) own.push(...(await volumeOf(locator, volume)));
  if (own.length < inPools.length)
    tools.warn(`Of the volumes in pools with these names, ${inPools.length - own.length} are of another Ceph cluster.`);
  for (const pool of pools.filter(
    (name) => !own.some(({ image, dataPool }) => [image.pool, dataPool].includes(name)),
  )) {
    await tools.rbd.images({ pool, namespace: '' });
    tools.warn(`No claim has a volume in the pool ${pool}.`);
  }
  return own.toSorted((a, b) => a.claim.localeCompare(b.claim));
}
