import { apply, runOnNode } from '@spirula/lab';
import { sideNode } from './side-cluster.ts';
import { kubectl } from './world.ts';

// Local block PersistentVolumes, cut from the volume group "volumes" on the side cluster's node.

export function storageClass(name: string): object {
  const how = {
    provisioner: 'kubernetes.io/no-provisioner',
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
  };
  return { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name }, ...how };
}

export function blockClaim(storageClassName: string, storage: string): object {
  return {
    storageClassName,
    volumeMode: 'Block',
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage } },
  };
}

/** Returns the volume's path on the node. */
export async function localVolume(name: string, storageClassName: string, sizeGiB: number): Promise<string> {
  const path = `/dev/volumes/${name}`;
  await runOnNode(sideNode, ['lvcreate', '--size', `${sizeGiB}G`, '--name', name, 'volumes']);
  const onNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [sideNode] }] };
  const spec = {
    storageClassName,
    volumeMode: 'Block',
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: `${sizeGiB}Gi` },
    local: { path },
    nodeAffinity: { required: { nodeSelectorTerms: [onNode] } },
  };
  await apply({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec });
  return path;
}

/** Does what a CSI driver's resizer would, since local volumes have none. */
export async function growVolume(claim: string, sizeGiB: number): Promise<void> {
  const volume = await kubectl('get', 'pvc', claim, '-o', 'jsonpath={.spec.volumeName}');
  const capacity = { storage: `${sizeGiB}Gi` };
  await runOnNode(sideNode, ['lvextend', '--size', `${sizeGiB}G`, `volumes/${volume}`]);
  await kubectl('patch', 'pv', volume, '--type=merge', '-p', JSON.stringify({ spec: { capacity } }));
  await kubectl(
    'patch',
    'pvc',
    claim,
    '--subresource=status',
    '--type=merge',
    '-p',
    JSON.stringify({ status: { capacity } }),
  );
}
