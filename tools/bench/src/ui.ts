import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import {
  type NodeOsd,
  OsdCluster,
  OsdNode,
  ownLabels,
  reportData,
  type ReportedOsd,
  reportName,
  statusFor,
} from '@spirula/api';
import { openBrowser, serveUi } from '@spirula/e2e/browser';
import { ConfigMap, Kube } from '@spirula/kube';
import { ask, labNamespace as namespace, logs, serviceNames } from '@spirula/lab';
import pMap from 'p-map';
import { median } from './median.ts';

const [nodes, perNode, racks, loads] = [500, 20, 10, 5];
const fsid = randomUUID();
const settled = statusFor({ state: 'Ready', reason: 'Settled', message: 'All OSDs are up.' }, {}, 1, new Date());

async function addNode(kube: Kube, index: number): Promise<void> {
  const node = `node-${index}`;
  const osds = Array.from({ length: perNode }, (_, bay): NodeOsd & Required<Pick<NodeOsd, 'disk'>> => {
    const id = index * perNode + bay;
    const disk = {
      id: `wwn:${randomUUID()}`,
      path: `/dev/sd${String.fromCodePoint(98 + bay)}`,
      serial: `ZL${id.toString(36).toUpperCase().padStart(6, '0')}`,
    };
    const location = `root=default host=${node} rack=r${index % racks}`;
    return {
      id,
      uuid: randomUUID(),
      fsid,
      mode: 'raw',
      encrypted: false,
      location,
      node,
      hostname: node,
      disk,
      state: id % 997 === 5 ? 'Down' : 'Up',
      in: true,
    };
  });
  const sizeBytes = 16e12;
  const made = await kube.create(OsdNode, {
    metadata: { name: `main.${node}`, namespace, labels: ownLabels('main') },
    spec: { cluster: 'main', node },
  });
  await kube.setStatus(OsdNode, made, {
    ...settled,
    osds,
    disks: osds.map(({ id, disk }) => ({ ...disk, sizeBytes, use: 'data', reason: `holds osd.${id}`, osdIds: [id] })),
    inventory: osds.map(({ disk }) => ({
      ...disk,
      sizeBytes,
      name: disk.path.slice(5),
      type: 'disk',
      parents: [],
      links: [`/dev/disk/by-id/${disk.id}`],
      signature: 'ceph_bluestore',
    })),
  });
}

/** The page on a real API server, which holds the records of 10,000 OSDs that do not exist. */
export async function measure(): Promise<Record<string, number>> {
  for (const name of serviceNames) await ask({ do: 'stop', name });
  const kube = Kube.fromEnvironment();
  const osds = nodes * perNode;
  const cluster = await kube.create(OsdCluster, {
    metadata: { name: 'main', namespace },
    spec: { ceph: { rookCluster: 'rook-ceph' } },
  });
  await kube.setStatus(OsdCluster, cluster, { ...settled, osds, up: osds, in: osds });
  const rows = Array.from({ length: osds }, (_, id): ReportedOsd => {
    const node = Math.floor(id / perNode);
    const figures = {
      weight: 14.55,
      reweight: 1,
      sizeBytes: 16e12,
      usedBytes: 16e10 * (40 + ((id * 7) % 45)),
      pgs: 100 + (id % 23),
    };
    return {
      id,
      state: 'up',
      in: true,
      location: `root=default rack=r${node % racks} host=node-${node}`,
      class: 'hdd',
      ...figures,
    };
  });
  const data = reportData({ at: new Date().toISOString(), osds: rows, checks: [] });
  await kube.create(ConfigMap, { metadata: { name: reportName('main'), namespace }, data });
  await pMap(Array.from({ length: nodes }).keys(), (index) => addNode(kube, index), { concurrency: 8 });

  await using browser = await openBrowser();
  const started = performance.now();
  using ui = await serveUi();
  const startMs = Math.round(performance.now() - started);
  const samples: Record<'readyMs' | 'findMs', number>[] = [];
  for (let load = 0; load < loads; load++) {
    await using page = await browser.newPage();
    const began = performance.now();
    await page.goto(ui.url);
    await page.locator('#link', { hasText: /^Live$/ }).waitFor();
    const drawn = await page.evaluate("document.querySelectorAll('#racks i').length");
    if (drawn !== osds) throw new Error(`The page shows ${String(drawn)} of ${osds} disks`);
    await page.locator('input[type=search]').fill('osd.9999');
    const ready = performance.now();
    await page.keyboard.press('Enter');
    await page.locator('#detail td', { hasText: 'holds osd.9999' }).waitFor();
    samples.push({ readyMs: ready - began, findMs: performance.now() - ready });
    await page.screenshot({ path: join(logs, 'ui-large.png') });
  }
  const middle = (figure: 'readyMs' | 'findMs'): number => Math.round(median(samples.map((sample) => sample[figure])));
  return { readyMs: middle('readyMs'), findMs: middle('findMs'), startMs, osds };
}
