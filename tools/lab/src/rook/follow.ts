// A process of a lab that has Rook. Rook moves monitors and rotates the admin's key, and this passes both on: to
// /etc/ceph for the lab's own commands, and to Ceph-CSI's ConfigMap, which Ceph-CSI's operator would otherwise write.
import { rename, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigMap, kind, Kube, Secret } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';
import { labNamespace } from '../kubeconfig.ts';

const CephConnection = kind('csi.ceph.io/v1', 'CephConnection', { spec: z.object({ monitors: z.array(z.string()) }) });
const ClientProfile = kind('csi.ceph.io/v1', 'ClientProfile', {
  spec: z.object({
    cephConnectionRef: z.object({ name: z.string() }),
    rbd: z.object({ radosNamespace: z.string().optional() }).optional(),
  }),
});
const kube = Kube.fromEnvironment();

async function replaceFile(path: string, text: string): Promise<void> {
  await writeFile(`${path}.new`, text, { mode: 0o600 });
  await rename(`${path}.new`, path);
}

async function follow(): Promise<void> {
  // Rook names each connection after its cluster's namespace, and each profile after a clusterID of its StorageClasses.
  const connections = await kube.list(CephConnection, labNamespace);
  const clusters = (await kube.list(ClientProfile, labNamespace)).map(({ metadata, spec }) => ({
    clusterID: metadata.name,
    monitors: connections.find((connection) => connection.metadata.name === spec.cephConnectionRef.name)?.spec.monitors,
    rbd: spec.rbd,
  }));
  const data = { 'config.json': JSON.stringify(clusters) };
  await kube.apply(
    ConfigMap,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'ceph-csi-config', namespace: labNamespace }, data },
    'lab',
  );

  const namespace = connections[0]?.metadata.name ?? labNamespace;
  const [config, mon] = await Promise.all(
    ['rook-ceph-config', 'rook-ceph-mon'].map((name) => kube.get(Secret, namespace, name)),
  );
  if (!config || !mon) return;
  await replaceFile('/etc/ceph/ceph.conf', `[global]\nfsid = ${mon.data.fsid}\nmon_host = ${config.data.mon_host}\n`);
  await replaceFile('/etc/ceph/ceph.client.admin.keyring', `[client.admin]\nkey = ${mon.data['ceph-secret']}\n`);
}

for (;;) {
  await follow().catch((error: unknown) => console.error(messageOf(error)));
  await sleep(2000);
}
