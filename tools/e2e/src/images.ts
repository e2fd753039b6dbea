import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { pipeline } from 'node:stream/promises';
import { apply, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { cephCli, kubectl, namespace } from './world.ts';

// RBD images with claims, made by hand for the labs that have no Ceph-CSI, and a user who writes to them.

export const MiB = 2 ** 20;
export const rbd = (...args: string[]): Promise<string> => run(['rbd', ...args]);

export interface Extent {
  at: number;
  length: number;
  /** Else it is filled with random bytes. */
  discard?: boolean;
}

function* diffOf(extents: Extent[]): Generator<Buffer> {
  yield Buffer.from('rbd diff v1\n');
  for (const { at, length, discard } of extents) {
    const record = Buffer.alloc(17, discard ? 'z' : 'w');
    record.writeBigUInt64LE(BigInt(at), 1);
    record.writeBigUInt64LE(BigInt(length), 9);
    yield record;
    if (!discard) yield randomBytes(length);
  }
  yield Buffer.from('e');
}

/** Writes and discards through librbd. */
export async function change(image: string, extents: Extent[]): Promise<void> {
  const writer = spawn('rbd', ['import-diff', '--no-progress', '-', image], { stdio: ['pipe', 'inherit', 'inherit'] });
  const ended = new Promise((resolve) => writer.on('close', resolve));
  await pipeline(diffOf(extents), writer.stdin);
  if ((await ended) !== 0) throw new Error(`${image} was not written`);
}

export const filling = (bytes: number): Extent[] =>
  Array.from({ length: bytes / (4 * MiB) }, (_, index) => ({ at: index * 4 * MiB, length: 4 * MiB }));

export const checksumOf = (image: string): Promise<string> =>
  run(['bash', '-c', 'set -o pipefail; rbd export --no-progress "$1" - | sha256sum', 'bash', image]);

export async function snapshotsOf(image: string): Promise<string[]> {
  return (JSON.parse(await rbd('snap', 'ls', '--format=json', image)) as { name: string }[]).map(({ name }) => name);
}

export async function createRbdPool(name: string, ...options: string[]): Promise<void> {
  await cephCli('osd', 'pool', 'create', name, '8', ...options);
  await rbd('pool', 'init', name);
}

/** A Ceph key for these pools alone, in a Secret as Rook makes it for a CephClient. */
export async function addPoolKey(secret: string, user: string, caps: { mon: string; osd: string }): Promise<void> {
  const userKey = await cephCli('auth', 'get-or-create-key', `client.${user}`, 'mon', caps.mon, 'osd', caps.osd);
  await apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: secret, namespace },
    stringData: { userID: user, userKey },
  });
}

/** Makes an image, and binds the claim default/NAME to it. Returns it as POOL/IMAGE. */
export async function addClaim(
  name: string,
  pool: string,
  bytes: number,
  { dataPool, clusterID = namespace }: { dataPool?: string; clusterID?: string } = {},
): Promise<string> {
  const imageName = `csi-vol-${name}`;
  await rbd(
    'create',
    `--size=${bytes}B`,
    '--image-feature=layering',
    ...(dataPool ? [`--data-pool=${dataPool}`] : []),
    `${pool}/${imageName}`,
  );
  const common = { storageClassName: dataPool ?? pool, accessModes: ['ReadWriteOnce'] };
  const storage = String(bytes);
  const csi = {
    driver: 'rook-ceph.rbd.csi.ceph.com',
    volumeHandle: `0001-${name}`,
    fsType: 'ext4',
    volumeAttributes: { clusterID, pool, dataPool, imageName },
  };
  await apply(
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec: { ...common, capacity: { storage }, csi } },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, namespace: 'default' },
      spec: { ...common, volumeName: name, resources: { requests: { storage } } },
    },
  );
  await untilBound(name);
  return `${pool}/${imageName}`;
}

async function untilBound(claim: string): Promise<void> {
  const phase = (): Promise<string> => kubectl('get', 'pvc', claim, '-n', 'default', '-o', 'jsonpath={.status.phase}');
  await until(`${claim} to be bound`, async () => (await phase()) === 'Bound');
}
