import { apply, cephImage, loadBackupImage, startS3, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { expect, test, vi } from 'vitest';
import { backup, inBucket, json, listed } from '../src/backups.ts';
import { blockPool, storageClass } from '../src/csi-writer.ts';
import { rbd } from '../src/images.ts';
import { mixedCluster } from '../src/mixed-cluster.ts';
import { rookTimeoutMs } from '../src/rook.ts';
import { kubectl, namespace } from '../src/world.ts';

// The stack's CronJob and "backup restore", on the volumes that the real Ceph-CSI makes in the pools of the real Rook.

vi.setConfig({ testTimeout: rookTimeoutMs });

const env = inBucket('csi');
const shop = 'shop';
const inShop = (...args: string[]): Promise<string> => run(['kubectl', '-n', shop, ...args]);

/** Each claim has a StorageClass of its name, with these parameters. */
const classes = {
  plain: { pool: 'volumes' },
  coded: { pool: 'coded-metadata', dataPool: 'coded' },
  raw: { pool: 'volumes' },
  tenant: { pool: 'volumes', clusterID: 'tenant' },
  secret: { pool: 'volumes', encrypted: 'true', encryptionKMSID: 'wrapped' },
};
const claims = Object.keys(classes).toSorted();
const places = ['volumes', 'volumes/tenant', 'coded-metadata'];

const passphrase = (encryptionPassphrase: string): object => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'wrapping', namespace },
  stringData: { encryptionPassphrase },
});

/** The objects of the stack's Backup part. */
async function backupPart(image: string): Promise<object[]> {
  const cluster = namespace;
  const parts = [
    { kind: 'Cluster', name: cluster, image: cephImage, osds: { storage: { useAllNodes: true, useAllDevices: true } } },
    { kind: 'ReplicatedPool', cluster, name: 'volumes' },
    { kind: 'ErasureCodedPool', cluster, name: 'coded', dataChunks: 2, codingChunks: 1 },
    {
      kind: 'Backup',
      cluster,
      pools: ['volumes', 'coded'],
      repository: env.RESTIC_REPOSITORY,
      secretName: 'offsite',
      image,
    },
  ];
  const rendered = await run(['spirula', 'stack', 'render', '-', '-o', 'json'], { input: JSON.stringify(parts) });
  const { items } = JSON.parse(rendered) as { items: { metadata: { name: string } }[] };
  return items.filter(({ metadata }) => metadata.name.startsWith('spirula-backup'));
}

/** Runs a script in a pod that has every claim under /claims, and then prints the checksum of all that they hold. */
async function inPod(name: string, script: string): Promise<string> {
  const checksums = 'sync; sha256sum */file-*; head -c 2M raw | sha256sum';
  const container = {
    name,
    image: cephImage,
    command: ['bash', '-ec', `cd /claims; ${script}\n${checksums}`],
    volumeMounts: claims.filter((one) => one !== 'raw').map((one) => ({ name: one, mountPath: `/claims/${one}` })),
    volumeDevices: [{ name: 'raw', devicePath: '/claims/raw' }],
  };
  const volumes = claims.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));
  const spec = { restartPolicy: 'Never', nodeName: 'n4', containers: [container], volumes };
  await apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: shop }, spec });
  const phase = async (): Promise<string | undefined> =>
    /Succeeded|Failed/.exec(await inShop('get', 'pod', name, '-o=jsonpath={.status.phase}'))?.[0];
  const ended = await until(`the pod ${name}`, phase, { timeoutMs: 600_000, everyMs: 2000 });
  const log = await inShop('logs', name);
  expect({ ended, log }).toMatchObject({ ended: 'Succeeded' });
  return log;
}

const writeFiles = (round: number): Promise<string> =>
  inPod(
    `write-${round}`,
    `for folder in */; do head -c 1M /dev/urandom > "$folder/file-${round}"; done
    dd if=/dev/urandom of=raw bs=1M count=1 seek=${round} conv=fsync status=none`,
  );

async function runCronJob(name: string): Promise<string> {
  await kubectl('create', 'job', name, '--from=cronjob/spirula-backup');
  const state = async (): Promise<string | undefined> =>
    /Complete|Failed/.exec(await kubectl('get', 'job', name, '-o=jsonpath={.status.conditions[*].type}'))?.[0];
  const ended = await until(`the Job ${name}`, state, { timeoutMs: 900_000, everyMs: 2000 });
  const log = await kubectl('logs', `job/${name}`);
  expect({ ended, log }).toMatchObject({ ended: 'Complete' });
  return log;
}

const inPlaces = async (...command: string[]): Promise<string> =>
  (await Promise.all(places.map((place) => rbd(...command, place)))).join('');

let written = '';

test('claims of each kind are written to and backed up twice by the CronJob', async () => {
  const kms = { wrapped: { encryptionKMSType: 'metadata', secretName: 'wrapping', secretNamespace: namespace } };
  const data = { 'config.json': JSON.stringify(kms) };
  await kubectl('patch', 'configmap', 'ceph-csi-encryption-kms-config', '-p', JSON.stringify({ data }));
  const [image] = await Promise.all([loadBackupImage(), mixedCluster(), startS3()]);
  const tenant = { blockPoolName: 'volumes', clusterID: 'tenant' };
  await apply(
    blockPool('volumes', namespace),
    blockPool('coded-metadata', namespace),
    blockPool('coded', namespace, { erasureCoded: { dataChunks: 2, codingChunks: 1 } }),
    {
      apiVersion: 'ceph.rook.io/v1',
      kind: 'CephBlockPoolRadosNamespace',
      metadata: { name: 'tenant', namespace },
      spec: tenant,
    },
    ...Object.entries(classes).map(([name, parameters]) => storageClass(name, namespace, parameters)),
    ...(await backupPart(image)),
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'offsite', namespace }, stringData: env },
    passphrase('the first'),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: shop } },
  );
  await kubectl(
    'wait',
    '--for=jsonpath={.status.phase}=Ready',
    'cephblockpools,cephblockpoolradosnamespaces,cephclients',
    '--all',
    '--timeout=10m',
  );
  await apply(
    ...claims.map((name) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, namespace: shop },
      spec: {
        storageClassName: name,
        volumeMode: name === 'raw' ? 'Block' : 'Filesystem',
        accessModes: [name === 'raw' ? 'ReadWriteMany' : 'ReadWriteOnce'],
        resources: { requests: { storage: '48Mi' } },
      },
    })),
  );
  await inShop('wait', '--for=jsonpath={.status.phase}=Bound', 'pvc', '--all', '--timeout=10m');

  await writeFiles(0);
  expect(await runCronJob('first')).toMatch(/restored it byte for byte.*Backed up 5 of 5 volumes/s);
  written = await writeFiles(1);
  expect(written.trim().split('\n')).toHaveLength(9);
  expect((await runCronJob('second')).match(/of changes/g)).toHaveLength(5);
  expect((await listed(env)).filter(({ layers, lastProven }) => layers === 2 && lastProven)).toHaveLength(2);
});

test('when their namespace is deleted, the next run lets Ceph purge their images', async () => {
  await kubectl('delete', 'namespace', shop, '--timeout=10m');
  await expect
    .poll(() => kubectl('get', 'pv', '-o=jsonpath={.items[*].spec.claimRef.namespace}'), {
      timeout: 300_000,
      interval: 2000,
    })
    .not.toContain(shop);
  expect(await inPlaces('ls')).toBe('');
  expect((await inPlaces('trash', 'ls')).trim().split('\n')).toHaveLength(5);
  expect(await runCronJob('third')).toContain('Pruned 0 backups');
  await expect.poll(() => inPlaces('trash', 'ls'), { timeout: 400_000, interval: 5000 }).toBe('');
});

test('each is restored to a claim that Ceph-CSI provisions, and a pod reads the same files', async () => {
  await kubectl('create', 'namespace', shop);
  await inShop('create', 'quota', 'no-spare-claim', `--hard=persistentvolumeclaims=${claims.length}`);
  const restore = (claim: string): string[] => ['restore', `${shop}/${claim}`, '--to-claim', `${shop}/${claim}`];
  await apply(passphrase('another'));
  expect((await backup(env, ...restore('secret'))).stderr).toContain('Put the old one back');
  await apply(passphrase('the first'));

  const images = await Promise.all(
    claims.map(async (claim) => (await json<{ image: string }>(env, ...restore(claim))).image),
  );
  expect(images.map((image) => image.replace(/\/csi-vol-.*/, ''))).toEqual([
    'coded-metadata',
    'volumes',
    'volumes',
    'volumes',
    'volumes/tenant',
  ]);
  expect(await rbd('info', images[0] ?? '')).toContain('data_pool: coded');
  expect(await inPod('read', '')).toBe(written);
  expect((await inShop('get', 'pvc', '-o=jsonpath={.items[*].metadata.name}')).split(' ')).toEqual(claims);
});

test('the restored claims are ordinary ones, whose images Ceph-CSI deletes with them', async () => {
  await kubectl('delete', 'namespace', shop, '--timeout=10m');
  const left = async (): Promise<string> => (await inPlaces('ls')) + (await inPlaces('trash', 'ls'));
  await expect.poll(left, { timeout: 300_000, interval: 5000 }).toBe('');
});
