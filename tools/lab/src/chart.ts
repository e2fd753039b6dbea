import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { serviceNamespace } from '@spirula/manifests';
import { run } from '@spirula/runtime/exec';
import { describe, runOnNode } from './control.ts';
import { apply, installRookObjects } from './deploy.ts';
import { loadNatsImage, loadSpirulaImage } from './images.ts';
import { repository, state } from './paths.ts';

const className = 'folders';
const valuesFile = join(state, 'values.json');

/** Installs the chart, or upgrades it, with the lab's values and these on top. Returns once every pod is ready. */
export async function helmUpgrade(values: object = {}): Promise<void> {
  const release = ['spirula', join(repository, 'infra/chart'), '-n', serviceNamespace, '--create-namespace'];
  await run(['helm', 'upgrade', '--install', ...release, '-f', valuesFile, '-f', '-', '--wait', '--timeout=10m'], {
    input: JSON.stringify(values),
  });
}

/** Runs the checkout's Spirula as users do. It must itself run inside the lab. */
export async function deployChart(): Promise<void> {
  if (!existsSync(join(state, 'bin/helm')))
    throw new Error('This lab has no helm or DNS. Stop it, and start it with "npm run lab -- up --chart".');
  const [image, natsImage] = await Promise.all([
    loadSpirulaImage(),
    loadNatsImage(),
    installRookObjects(),
    addFolders(),
  ]);
  // The guests' kernel has no cgroups for requests to mean anything, and each reports one CPU.
  const resources = { requests: { cpu: '1m', memory: '1Mi' } };
  const values = {
    image,
    storage: { className },
    serviceDefaults: { resources },
    nats: { image: natsImage, replicas: 3, resources },
  };
  await writeFile(valuesFile, JSON.stringify(values));
  await helmUpgrade();
}

/** Volumes that Ceph does not serve: on each node, one for a NATS server and one for an audit log. */
async function addFolders(): Promise<void> {
  const volumes = (await describe()).nodes.flatMap((node) => ['4Gi', '10Gi'].map((size) => ({ node, size })));
  for (const { node, size } of volumes)
    await runOnNode(node, ['install', '-d', '-m', '777', `/var/lib/folders/${size}`]);
  await apply(
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name: className },
      provisioner: 'kubernetes.io/no-provisioner',
      volumeBindingMode: 'WaitForFirstConsumer',
    },
    ...volumes.map(({ node, size }) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: `folder-${node}-${size.toLowerCase()}` },
      spec: {
        storageClassName: className,
        capacity: { storage: size },
        accessModes: ['ReadWriteOnce'],
        local: { path: `/var/lib/folders/${size}` },
        nodeAffinity: {
          required: {
            nodeSelectorTerms: [
              { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] },
            ],
          },
        },
      },
    })),
  );
}
