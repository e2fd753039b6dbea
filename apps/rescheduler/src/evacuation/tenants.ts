import { labels } from '@spirula/api';
import { hostnameLabel } from '@spirula/disks';
import type { Kube } from '@spirula/kube';
import { Claim, hasEnded, Pod, Volume } from '../kinds.ts';
import { isOsd } from '../placement/workloads.ts';

/** A pod of the node that has persistent storage. */
export interface Tenant {
  pod: Pod;
  volumes: string[];
  /** Whether the blocklist stops all its writes. If not, it moves only once the node is known to be off. */
  fenced: boolean;
}

/** Volumes that hold nothing which a second copy of the pod could damage. */
const harmless = ['name', 'configMap', 'secret', 'emptyDir', 'projected', 'downwardAPI', 'hostPath', 'image'];

function claimsOf({ metadata, spec }: Pod): string[] {
  return spec.volumes.flatMap((volume) =>
    'ephemeral' in volume ? `${metadata.name}-${volume.name}` : (volume.persistentVolumeClaim?.claimName ?? []),
  );
}

/** `clusterIds` are what Ceph-CSI may call this Ceph cluster. Undefined for a pod that is none of Spirula's business. */
export function tenantOf(pod: Pod, volumes: (Volume | undefined)[], clusterIds: string[]): Tenant | undefined {
  const isOurs = (volume: Volume | undefined, driver: RegExp): boolean =>
    driver.test(volume?.spec.csi?.driver ?? '') &&
    clusterIds.includes(volume?.spec.csi?.volumeAttributes.clusterID ?? '');
  const names = volumes.flatMap((volume) => volume?.metadata.name ?? []);
  if (isOsd(pod.metadata.labels[labels.app])) {
    const portable = volumes.length > 0 && !(hostnameLabel in pod.spec.nodeSelector);
    return portable ? { pod, volumes: names, fenced: false } : undefined;
  }
  if (!volumes.some((volume) => isOurs(volume, /(^|\.)rbd\.csi\.ceph\.com$/))) return undefined;
  const inline = pod.spec.volumes.some((volume) =>
    Object.keys(volume).some((key) => ![...harmless, 'persistentVolumeClaim', 'ephemeral'].includes(key)),
  );
  return {
    pod,
    volumes: names,
    fenced: !inline && volumes.every((volume) => isOurs(volume, /(^|\.)(rbd|cephfs)\.csi\.ceph\.com$/)),
  };
}

export async function tenantsOn(kube: Kube, node: string, clusterIds: string[]): Promise<Tenant[]> {
  const { items } = await kube.listRaw(Pod, '', { fieldSelector: `spec.nodeName=${node}` });
  const pods = items.map((item) => Pod.schema.parse(item));
  // A DaemonSet's pod has nowhere else to go.
  const movable = pods.filter(
    (pod) => !hasEnded(pod) && !pod.metadata.ownerReferences.some(({ kind }) => kind === 'DaemonSet'),
  );
  const tenants = await Promise.all(
    movable.map(async (pod) => {
      const volumeOf = async (claim: string): Promise<Volume | undefined> => {
        const name = (await kube.get(Claim, pod.metadata.namespace, claim))?.spec.volumeName;
        return name ? kube.get(Volume, '', name) : undefined;
      };
      return tenantOf(pod, await Promise.all(claimsOf(pod).map(volumeOf)), clusterIds);
    }),
  );
  return tenants.flatMap((tenant) => tenant ?? []);
}
