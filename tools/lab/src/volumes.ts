import { run } from '@spirula/runtime/exec';
import { attemptOnNode, diskLink, plugDisk, runOnNode } from './control.ts';
import { apply } from './deploy.ts';
import { shortHash } from './paths.ts';
import { until } from './until.ts';

// Local block PersistentVolumes. They are logical volumes on one large disk, so that they can grow.
// These functions must run inside the lab.

const group = 'volumes';

export function addStorageClass(name: string): Promise<void> {
  return apply({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: 'kubernetes.io/no-provisioner',
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
  });
}

async function ensureGroup(node: string): Promise<void> {
  if ((await attemptOnNode(node, ['vgs', group])).code === 0) return;
  const serial = shortHash(node, String(Date.now()));
  await plugDisk(node, serial, { sizeGiB: 256 });
  await until('the disk for volumes', () => runOnNode(node, ['vgcreate', group, diskLink(serial)]), {
    timeoutMs: 30_000,
  });
}

/** Returns the volume's path on its node. */
export async function addVolume(
  node: string,
  name: string,
  storageClassName: string,
  sizeGiB: number,
): Promise<string> {
  const path = `/dev/${group}/${name}`;
  await ensureGroup(node);
  await runOnNode(node, ['lvcreate', '--size', `${sizeGiB}G`, '--name', name, group]);
  await addStorageClass(storageClassName);
  const onNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
  const spec = {
    storageClassName,
    volumeMode: 'Block',
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: `${sizeGiB}Gi` },
    local: { path },
    nodeAffinity: { required: { nodeSelectorTerms: [onNode] } },
  };
  await apply({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name, labels: { node } }, spec });
  return path;
}

/** Does for a claim what a CSI driver's resizer would, since local volumes have none. */
export async function growClaim(claim: string, sizeGiB: number): Promise<void> {
  const field = (kind: string, name: string, path: string): Promise<string> =>
    run(['kubectl', 'get', kind, name, '-o', `jsonpath={${path}}`]);
  const volume = await field('pvc', claim, '.spec.volumeName');
  const capacity = { storage: `${sizeGiB}Gi` };
  await runOnNode(await field('pv', volume, '.metadata.labels.node'), [
    'lvextend',
    '--size',
    `${sizeGiB}G`,
    `${group}/${volume}`,
  ]);
  await run(['kubectl', 'patch', 'pv', volume, '--type=merge', '-p', JSON.stringify({ spec: { capacity } })]);
  await run([
    'kubectl',
    'patch',
    'pvc',
    claim,
    '--subresource=status',
    '--type=merge',
    '-p',
    JSON.stringify({ status: { capacity } }),
  ]);
}
