import type { Watcher } from '@spirula/ceph';
import type { Connection } from '@spirula/ceph-access';
import { CsiImages, type ImageLocation, isRbd } from '@spirula/ceph-access/csi';
import type { Kube } from '@spirula/kube';
import { Claim, hasEnded, Pod, Volume } from '../kinds.ts';

/** One of Ceph-CSI's RBD volumes. */
export interface RbdVolume {
  name: string;
  location: ImageLocation;
  /** What maps the volume: the kernel's driver, rbd-nbd, or whichever of the two supports the image's features. */
  mounter: 'kernel' | 'nbd' | 'either';
  /** If a volume's only access mode is ReadOnlyMany, Ceph-CSI maps it read-only, and such a mapping has no watcher. */
  access: 'readOnly' | 'oneNode' | 'manyNodes';
}

/** Whether a watcher could be a node's mapping of the volume, as opposed to a tool that has the image open. */
export const couldBeMapping = ({ mounter }: Pick<RbdVolume, 'mounter'>, { kernel }: Watcher): boolean =>
  mounter === 'either' || kernel === (mounter === 'kernel');

/** Lists the node's pods that have neither succeeded nor failed. */
export async function podsOn(kube: Kube, node: string): Promise<Pod[]> {
  const { items } = await kube.listRaw(Pod, '', { fieldSelector: `spec.nodeName=${node}` });
  return items.map((item) => Pod.schema.parse(item)).filter((pod) => !hasEnded(pod));
}

export function claimsOf({ metadata, spec }: Pod): string[] {
  return spec.volumes.flatMap((volume) =>
    'ephemeral' in volume ? `${metadata.name}-${volume.name}` : (volume.persistentVolumeClaim?.claimName ?? []),
  );
}

/** Returns the PersistentVolume of each of the pod's claims, or undefined for a claim that is missing or not bound. */
export function volumesOf(kube: Kube, pod: Pod): Promise<(Volume | undefined)[]> {
  return Promise.all(
    claimsOf(pod).map(async (claim) => {
      const name = (await kube.get(Claim, pod.metadata.namespace, claim))?.spec.volumeName;
      return name ? kube.get(Volume, '', name) : undefined;
    }),
  );
}

export function imagesIn(kube: Kube, namespace: string, { ceph, monHost }: Connection): CsiImages {
  return new CsiImages(kube, {
    namespace,
    monHost,
    fsid: () => ceph.fsid(),
    hasImage: async (image) => (await ceph.watchersOf(image)) !== undefined,
  });
}

/** Describes a PersistentVolume as an RBD volume. Returns undefined for any other kind of volume. */
export async function asRbd(images: CsiImages, volume: Volume | undefined): Promise<RbdVolume | undefined> {
  if (!volume?.spec.csi || !isRbd(volume.spec.csi)) return undefined;
  const { accessModes, csi } = volume.spec;
  const { mounter, tryOtherMounters = '' } = csi.volumeAttributes;
  const isShared = accessModes.some((mode) => mode.endsWith('Many'));
  return {
    name: volume.metadata.name,
    location: await images.locate(csi),
    mounter: mounter === 'rbd-nbd' ? 'nbd' : /^(1|t|true)$/i.test(tryOtherMounters) ? 'either' : 'kernel',
    access: accessModes.join() === 'ReadOnlyMany' ? 'readOnly' : isShared ? 'manyNodes' : 'oneNode',
  };
}
