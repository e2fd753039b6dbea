import { run } from '@spirula/runtime/exec';
import { programImages } from '../build/rook.ts';
import { labNamespace } from '../kubeconfig.ts';
import { applyOnServer, type Manifest, objectsIn, Workload } from './manifests.ts';
import { onControlNode } from './operator.ts';

/** Rook's StorageClasses name the driver after the operator's namespace. */
export const csiDriver = `${labNamespace}.rbd.csi.ceph.com`;

/** The containers of Ceph-CSI's manifests that the lab runs. It has no snapshotter or resizer. */
const images: Record<string, string> = {
  'csi-rbdplugin': programImages.cephcsi,
  'driver-registrar': programImages['csi-node-driver-registrar'],
  'csi-provisioner': programImages['csi-provisioner'],
  'csi-attacher': programImages['csi-attacher'],
};

const forTheLab = (text: string): string =>
  text
    .replaceAll('namespace: default', `namespace: ${labNamespace}`)
    .replaceAll('rbd.csi.ceph.com', csiDriver)
    .replaceAll('--v=5', '--v=1')
    .replaceAll('--leader-election=true', '--leader-election=false')
    // The provisioner's newer releases lack that gate, and would otherwise wait for the nodes' topology.
    .replace('HonorPVReclaimPolicy=true', 'Topology=false');

function withLabImages(object: Manifest): Manifest {
  if (object.kind !== 'Deployment' && object.kind !== 'DaemonSet') return object;
  const workload = Workload.parse(object);
  const pod = workload.spec.template.spec;
  pod.containers = pod.containers.flatMap((one) => {
    const image = images[one.name];
    return image === undefined ? [] : [{ ...one, image }];
  });
  if (object.kind === 'DaemonSet') return workload;
  pod.nodeSelector = onControlNode;
  return { ...workload, spec: { ...workload.spec, replicas: 1 } };
}

/** Starts Ceph-CSI's RBD driver from its own manifests. `follow.ts` tells it where the monitors are. */
export async function installCsi(): Promise<void> {
  const files = [
    'csi-nodeplugin-rbac',
    'csi-provisioner-rbac',
    'csidriver',
    'csi-rbdplugin',
    'csi-rbdplugin-provisioner',
  ] as const;
  const objects = (await Promise.all(files.map((file) => objectsIn('ceph-csi', file, forTheLab)))).flat();
  const configMap = (name: string, data: object): object => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace: labNamespace },
    data,
  });
  await applyOnServer([
    configMap('ceph-config', { 'ceph.conf': '', keyring: '' }),
    configMap('ceph-csi-encryption-kms-config', { 'config.json': '{}' }),
    ...objects.filter(({ kind }) => kind !== 'Service').map(withLabImages),
  ]);
  for (const workload of ['daemonset/csi-rbdplugin', 'deployment/csi-rbdplugin-provisioner'])
    await run(['kubectl', 'rollout', 'status', workload, '--timeout=10m']);
}
