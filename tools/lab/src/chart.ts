import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { allApps } from '@spirula/image';
import { serviceNamespace } from '@spirula/manifests';
import { run } from '@spirula/runtime/exec';
import { parse } from 'yaml';
import { describe, runOnNode } from './control.ts';
import { apply, installRookObjects } from './deploy.ts';
import { loadNatsImage } from './images.ts';
import { repository, state } from './paths.ts';
import { hasRook } from './rook/manifests.ts';
import { type Edits, loadAppImages } from './spirula-images.ts';

const valuesFile = join(state, 'values.json');

const ownChart = join(repository, 'infra/chart');

function helm(args: string[], chart: string, values: object): Promise<string> {
  const release = ['spirula', chart, '-n', serviceNamespace];
  return run(['helm', ...args, ...release, '-f', valuesFile, '-f', '-'], { input: JSON.stringify(values) });
}

/** Installs a chart, or upgrades to it, with the lab's values and these on top. Returns once every pod is ready. */
export async function helmUpgrade(values: object = {}, chart = ownChart): Promise<void> {
  await helm(['upgrade', '--install', '--create-namespace', '--wait', '--timeout=10m'], chart, values);
}

/** Renders the chart with the lab's values and these on top. */
export const helmTemplate = (values: object = {}): Promise<string> => helm(['template'], ownChart, values);

/** The chart's values that name Spirula's images. */
type ImageValues = { image: string } | { agent: { image?: string }; services: Record<string, { image: string }> };

export interface ChartImages {
  spirula: ImageValues;
  nats: string;
}

/** Gives the nodes an image for each service and for the agent. */
export async function loadServiceImages(edits: Edits = {}): Promise<ImageValues> {
  const { agent, ...services } = await loadAppImages(
    allApps.filter((app) => app !== 'cli'),
    edits,
  );
  const entries = Object.entries(services).map(([name, image]) => [name, { image }] as const);
  return { agent: { image: agent }, services: Object.fromEntries(entries) };
}

/** Gives the nodes the images that the chart needs, and volumes of a StorageClass with this name. */
export async function loadChartImages(storageClass: string): Promise<ChartImages> {
  if (!existsSync(join(state, 'bin/helm')))
    throw new Error('This lab has no helm or DNS. Stop it, and start it with "npm run lab -- up --chart".');
  const [spirula, nats] = await Promise.all([loadServiceImages(), loadNatsImage(), addFolders(storageClass)]);
  return { spirula, nats };
}

/** Saves the lab's images and sizes, with these values on top, for every later use of Helm. */
export async function saveValues({ spirula, nats }: ChartImages, values: object = {}, servers = 1): Promise<void> {
  // The guests' kernel has no cgroups for requests to mean anything, and each reports one CPU.
  const resources = { requests: { cpu: '1m', memory: '1Mi' } };
  const sizes = { serviceDefaults: { resources }, nats: { image: nats, replicas: servers, resources } };
  await writeFile(valuesFile, JSON.stringify({ ...sizes, ...values, ...spirula }));
}

/** Installs the chart with the lab's images and sizes, and with these values, as YAML, on top. */
export async function installSpirulaChart(images: ChartImages, values: string): Promise<void> {
  // Beside Rook, the guests have no time to spare for the second and third NATS server.
  await saveValues(images, parse(values) as object, hasRook() ? 1 : 3);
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
