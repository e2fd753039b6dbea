import { labels } from '@spirula/api';
import type { Watcher } from '@spirula/ceph';
import type { Connection } from '@spirula/ceph-access';
import { hostnameLabel } from '@spirula/disks';
import type { Kube } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { asRbd, imagesIn, podsOn, type RbdVolume, volumesOf } from '../clients/volumes.ts';
import type { Pod, Volume } from '../kinds.ts';
import { isOsd } from '../placement/workloads.ts';

/** An RBD volume, with the watchers that its image has now. `watchers` is undefined if Ceph has no such image. */
export type WatchedVolume = RbdVolume & { watchers?: Watcher[] };

/** A pod of the node that has persistent storage. */
export interface Tenant {
  pod: Pod;
  /** The names of all the pod's PersistentVolumes. */
  volumes: string[];
  /** The pod's volumes that are, or may be, RBD images of this cluster. */
  images: WatchedVolume[];
  /** A clause that says why no fence could stop all the pod's writes. */
  unfenceable?: string;
}

/**
 * The volume types that hold nothing which a second copy of the pod could damage, and `name`, which every volume has.
 */
const harmless = ['name', 'configMap', 'secret', 'emptyDir', 'projected', 'downwardAPI', 'hostPath', 'image'];

/**
 * Describes a pod's storage. Returns undefined for a pod that an evacuation leaves alone, because it is neither a
 * portable OSD nor a user of this cluster's RBD images.
 */
export function tenantOf(pod: Pod, volumes: (Volume | undefined)[], rbd: WatchedVolume[]): Tenant | undefined {
  const names = volumes.flatMap((volume) => volume?.metadata.name ?? []);
  if (isOsd(pod.metadata.labels[labels.app])) {
    const portable = volumes.length > 0 && !(hostnameLabel in pod.spec.nodeSelector);
    const unfenceable = 'a blocklist does not stop an OSD from writing to its own volume';
    return portable ? { pod, volumes: names, images: [], unfenceable } : undefined;
  }
  const images = rbd.filter(({ location }) => location.in !== 'anotherCluster');
  if (images.length === 0) return undefined;
  const inline = pod.spec.volumes.find((volume) =>
    Object.keys(volume).some((key) => ![...harmless, 'persistentVolumeClaim', 'ephemeral'].includes(key)),
  );
  // A CephFS volume cannot be fenced either. Its clients leave no watch that identifies them, and can reconnect with a
  // new nonce.
  const other = inline?.name ?? names.find((name) => !images.some((image) => image.name === name));
  const tenant = { pod, volumes: names, images };
  if (other !== undefined) return { ...tenant, unfenceable: `its volume ${other} is not an RBD image of this cluster` };
  return names.length < volumes.length ? { ...tenant, unfenceable: 'one of its claims has no volume' } : tenant;
}

export async function tenantsOn(
  kube: Kube,
  namespace: string,
  connection: Connection,
  node: string,
): Promise<Tenant[]> {
  const images = imagesIn(kube, namespace, connection);
  const watched = async (volume: Volume): Promise<WatchedVolume | undefined> => {
    try {
      const rbd = await asRbd(images, volume);
      if (rbd?.location.in !== 'thisCluster' || rbd.access === 'readOnly') return rbd;
      return { ...rbd, watchers: await connection.ceph.watchersOf(rbd.location.image) };
    } catch (error) {
      // The error is not thrown, so that an image whose PG is down holds back only its own pod.
      const location = { in: 'unknown', why: messageOf(error) } as const;
      return { name: volume.metadata.name, location, mounter: 'either', access: 'oneNode' };
    }
  };
  // A DaemonSet's pod has nowhere else to go.
  const movable = (await podsOn(kube, node)).filter(
    (pod) => !pod.metadata.ownerReferences.some(({ kind }) => kind === 'DaemonSet'),
  );
  const tenants = await Promise.all(
    movable.map(async (pod) => {
      const volumes = await volumesOf(kube, pod);
      const rbd = await Promise.all(volumes.filter((volume) => volume !== undefined).map(watched));
      return tenantOf(
        pod,
        volumes,
        rbd.flatMap((one) => one ?? []),
      );
    }),
  );
  return tenants.flatMap((tenant) => tenant ?? []);
}
