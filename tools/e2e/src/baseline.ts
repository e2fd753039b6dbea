import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { type NodeOsd, OsdCluster } from '@spirula/api';
import { addPlainOsds, plugDisk, pullDisk } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { Client } from './client.ts';
import { cephCli, kube, must, namespace, osdsOf, untilClean, untilReady } from './world.ts';

const pool = 'data';

/** In hex, because a disk's WWN is made of the hex digits of its serial. */
export const newSerial = (): string => randomBytes(4).toString('hex').toUpperCase();

/**
 * Makes an OSD for each entry of `nodes`, unless the main cluster is there. With `encrypted`, those of n1 are, as in
 * examples/lab.yaml. That costs a guest more time, so a scenario asks for it only if encryption is its point.
 */
export async function provision({
  encrypted = false,
  nodes = ['n1', 'n1', 'n2', 'n2', 'n3', 'n3'],
} = {}): Promise<void> {
  if (!(await kube.get(OsdCluster, namespace, 'main'))) {
    for (const node of nodes) await plugDisk(node, newSerial());
    const example = await readFile('examples/lab.yaml', 'utf8');
    const input = example.replace("encryptedDevice: 'true'", `encryptedDevice: '${encrypted}'`);
    await run(['kubectl', 'apply', '-f', '-'], { input });
  }
  await untilReady('main', nodes.length);
  if (encrypted && !(await osdOn('n1')).encrypted)
    throw new Error('This scenario needs encrypted OSDs on n1, and so must come first in its shard.');
}

/** A pool with three copies, and a client that has written to it. */
export async function fillPool(objects: number): Promise<Client> {
  await cephCli('osd', 'pool', 'create', pool, '32');
  await cephCli('osd', 'pool', 'application', 'enable', pool, 'rados');
  await untilClean();
  const client = await Client.open(pool);
  await client.write(objects);
  return client;
}

/** The state that every scenario on the main cluster begins in and must leave behind. */
export async function baseline(options?: Parameters<typeof provision>[0]): Promise<Client> {
  await provision(options);
  return fillPool(50);
}

/** The nodes of the OSDs in the shards whose scenarios share a small baseline. A node is named once for each OSD. */
export const osdNodesOf = {
  chart: ['n1', 'n2', 'n3'],
  gitops: ['n1', 'n3', 'n3'],
  newChart: ['n1', 'n2'],
};

/** A baseline with only a few OSDs in the guests, which is for labs whose guests are busy with the chart's pods. */
export async function smallBaseline(nodes: string[], { encrypted = false } = {}): Promise<Client> {
  await addHeavyPlainOsds();
  return baseline({ encrypted, nodes });
}

/** Each weighs as much as a node with two of the lab's disks, so that every OSD in a guest gets some PGs. */
export async function addHeavyPlainOsds(): Promise<void> {
  const added = await addPlainOsds();
  await Promise.all(added.map((host) => cephCli('osd', 'crush', 'reweight-subtree', host, '0.012')));
}

/** Two data shards and one of parity, on three hosts. It stays writable with one host down. */
export async function createErasurePool(name: string, ...profile: string[]): Promise<void> {
  await cephCli('osd', 'erasure-code-profile', 'set', name, 'k=2', 'm=1', ...profile);
  await cephCli('osd', 'pool', 'create', name, '8', 'erasure', name);
  await cephCli('osd', 'pool', 'set', name, 'min_size', '2');
}

/** The baseline with an erasure-coded pool beside the replicated one, and a client of both. */
export async function bothPools(options?: { encrypted: boolean }): Promise<Client> {
  await provision(options);
  return fillBothPools();
}

/** The same pools on three OSDs that are plain processes, for a scenario that makes its own OSDs on the side node. */
export async function bothPoolsOnPlainOsds(): Promise<Client> {
  await addHeavyPlainOsds();
  return fillBothPools();
}

async function fillBothPools(): Promise<Client> {
  await Promise.all([cephCli('osd', 'pool', 'create', pool, '32'), createErasurePool('coded')]);
  await untilClean();
  const client = await Client.open(pool, 'coded');
  await client.write(40);
  return client;
}

export async function osdOn(node: string): Promise<NodeOsd> {
  return must(
    (await osdsOf('main')).find((osd) => osd.node === node),
    `OSD on ${node}`,
  );
}

export const serialOf = ({ disk }: NodeOsd): string => must(disk?.serial, 'serial for that OSD');

export async function swapDisk(osd: NodeOsd): Promise<string> {
  const serial = newSerial();
  await pullDisk(serialOf(osd));
  await plugDisk(must(osd.node, 'node'), serial);
  return serial;
}
