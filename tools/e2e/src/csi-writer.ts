import { apply, cephImage, csiDriver, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';

// A pod that keeps writing to a volume of the real Ceph-CSI. It needs no connection to Ceph of its own.

/**
 * At its start it prints how many blocks of the file are as they should be. Then it adds a block each second, and prints
 * the new count once Ceph has acknowledged that block. The first run begins with 16 MiB.
 */
const program = `
import hashlib, os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
block = lambda number: hashlib.sha256(str(number).encode()).digest() * 128
file = os.open('/data/blocks', os.O_RDWR | os.O_CREAT)
count = 0
while os.pread(file, 4096, count * 4096) == block(count):
    count += 1
print('intact', count, flush=True)
while True:
    os.pwrite(file, block(count), count * 4096)
    count += 1
    if count >= 4096:
        os.fsync(file)
        print('acknowledged', count, flush=True)
        time.sleep(1)
`;

const tenant = (...args: string[]): Promise<string> => run(['kubectl', '-n', 'default', ...args]);
const pod = 'writer-0';

/** A StorageClass of Ceph-CSI's, with the Secrets that Rook makes in its cluster's namespace. */
export function storageClass(name: string, namespace: string, parameters: Record<string, string>): object {
  const secrets = { provisioner: 'provisioner', 'controller-expand': 'provisioner', 'node-stage': 'node' };
  const credentials = Object.entries(secrets).flatMap(([use, secret]): [string, string][] => [
    [`csi.storage.k8s.io/${use}-secret-name`, `rook-csi-rbd-${secret}`],
    [`csi.storage.k8s.io/${use}-secret-namespace`, namespace],
  ]);
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: csiDriver,
    parameters: { clusterID: namespace, imageFeatures: 'layering', ...Object.fromEntries(credentials), ...parameters },
  };
}

/** A pool of Rook's with few PGs. By default it has three copies. */
export function blockPool(name: string, namespace: string, layout: object = { replicated: { size: 3 } }): object {
  return {
    apiVersion: 'ceph.rook.io/v1',
    kind: 'CephBlockPool',
    metadata: { name, namespace },
    spec: { ...layout, parameters: { pg_num: '8', pgp_num: '8' } },
  };
}

export const addBlockPool = (name: string, namespace: string): Promise<void> =>
  apply(blockPool(name, namespace), storageClass(name, namespace, { pool: name }));

/** Starts the writer on a node that it prefers, and returns once it has written. */
export async function startWriter(storageClassName: string, node: string): Promise<void> {
  const labels = { app: 'writer' };
  const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
  const container = {
    name: 'writer',
    image: cephImage,
    command: ['python3', '-c', program],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const claim = { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '256Mi' } } };
  await apply({
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: 'writer', namespace: 'default' },
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          containers: [container],
          affinity: {
            nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] },
          },
        },
      },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
    },
  });
  await untilWritten();
}

async function lastCount(word: 'intact' | 'acknowledged'): Promise<number> {
  const counts = [...(await tenant('logs', pod)).matchAll(new RegExp(`^${word} (\\d+)$`, 'gm'))];
  return Number(counts.at(-1)?.[1] ?? NaN);
}

/** Waits for the writer's pod to have one more block acknowledged, and returns the count. */
export async function untilWritten(): Promise<number> {
  let first = NaN;
  const probe = async (): Promise<number | false> => {
    const count = await lastCount('acknowledged');
    if (Number.isNaN(first)) first = count;
    return count > first && count;
  };
  return until('the writer to write', probe, { timeoutMs: 600_000, everyMs: 2000 });
}

export const writerNode = (): Promise<string> => tenant('get', 'pod', pod, '-o=jsonpath={.spec.nodeName}');

/** How many of so many acknowledged blocks the writer's present pod did not find when it started. */
export const missingOf = async (acknowledged: number): Promise<number> =>
  Math.max(0, acknowledged - (await lastCount('intact')));

/** Mounts the volume anew, so that nothing is read from a cache, and returns how many acknowledged blocks are missing. */
export async function lostBlocks(): Promise<number> {
  const acknowledged = await untilWritten();
  await tenant('scale', 'statefulset/writer', '--replicas=0');
  await until('the volume to be detached', async () => (await tenant('get', 'volumeattachments', '-o=name')) === '', {
    everyMs: 1000,
  });
  await tenant('scale', 'statefulset/writer', '--replicas=1');
  await untilWritten();
  return missingOf(acknowledged);
}
