import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { serviceNamespace } from '@spirula/manifests';
import { run } from '@spirula/runtime/exec';
import { parse } from 'yaml';
import { describe, runOnNode } from './control.ts';
import { apply, installRookObjects } from './deploy.ts';
import { loadNatsImage, loadSpirulaImage } from './images.ts';
import { repository, state } from './paths.ts';
import { hasRook } from './rook/manifests.ts';

const valuesFile = join(state, 'values.json');

/** Installs the chart, or upgrades it, with the lab's values and these on top. Returns once every pod is ready. */
export async function helmUpgrade(values: object = {}): Promise<void> {
  const release = ['spirula', join(repository, 'infra/chart'), '-n', serviceNamespace, '--create-namespace'];
  await run(['helm', 'upgrade', '--install', ...release, '-f', valuesFile, '-f', '-', '--wait', '--timeout=10m'], {
    input: JSON.stringify(values),
  });
}

export interface ChartImages {
  spirula: string;
  nats: string;
}

/** Gives the nodes the images that the chart needs, and volumes of a StorageClass with this name. */
export async function loadChartImages(storageClass: string): Promise<ChartImages> {
  if (!existsSync(join(state, 'bin/helm')))
    throw new Error('This lab has no helm or DNS. Stop it, and start it with "npm run lab -- up --chart".');
  const [spirula, nats] = await Promise.all([loadSpirulaImage(), loadNatsImage(), addFolders(storageClass)]);
  return { spirula, nats };
}

/** Installs the chart with the lab's images and sizes, and with these values, as YAML, on top. */
export async function installSpirulaChart({ spirula, nats }: ChartImages, values: string): Promise<void> {
  // The guests' kernel has no cgroups for requests to mean anything, and each reports one CPU.
  const resources = { requests: { cpu: '1m', memory: '1Mi' } };
  // Beside Rook, the guests have no time to spare for the second and third NATS server.
  const sizes = { serviceDefaults: { resources }, nats: { image: nats, replicas: hasRook() ? 1 : 3, resources } };
  await writeFile(valuesFile, JSON.stringify({ image: spirula, ...sizes, ...(parse(values) as object) }));
  await helmUpgrade();
}

/** Runs the checkout's Spirula as users do. It must itself run inside the lab. */
export async function deployChart(): Promise<void> {
  const className = 'folders';
  const [images] = await Promise.all([loadChartImages(className), installRookObjects()]);
  await installSpirulaChart(images, JSON.stringify({ storage: { className } }));
}

/** Volumes that Ceph does not serve: on each node, one for a NATS server and one for an audit log. */
async function addFolders(className: string): Promise<void> {
  const volumes = [];
  for (const node of (await describe()).nodes) {
    // A scenario may have given the node another hostname.
    const hostname = await run([
      'kubectl',
      'get',
      'node',
      node,
      '-o=jsonpath={.metadata.labels.kubernetes\\.io/hostname}',
    ]);
    volumes.push(...['4Gi', '10Gi'].map((size) => ({ node, hostname, size })));
  }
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
    ...volumes.map(({ node, hostname, size }) => ({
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
              { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [hostname] }] },
            ],
          },
        },
      },
    })),
  );
}
