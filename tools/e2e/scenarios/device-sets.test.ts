import { labels } from '@spirula/api';
import { Claim, ConfigMap, Secret } from '@spirula/kube';
import { addPlainOsds, addStorageClass, addVolume, apply, growClaim, runOnNode, until } from '@spirula/lab';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { shell } from '../src/disks.ts';
import { applySide, removeSide, side, sideNode, sideOsds, sidePool } from '../src/side-cluster.ts';
import {
  cephCli,
  cephOsd,
  kube,
  kubectl,
  must,
  namespace,
  spirula,
  untilClean,
  untilReady,
  metadataOf,
} from '../src/world.ts';

beforeAll(addPlainOsds);
afterEach(async () => {
  await removeSide();
  await kubectl('delete', 'persistentvolumes', '--all');
});

const blockClaim = (storageClassName: string, storage: string): object => ({
  storageClassName,
  volumeMode: 'Block',
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage } },
});
const template = (name: string, storage: string, annotations = {}): object => ({
  metadata: { name, annotations },
  spec: blockClaim(name, storage),
});
const status = async (): Promise<string> => (await spirula('status', '--cluster', side)).stdout;

test('an encrypted set with data, metadata and wal claims waits for its volumes, then runs from its key', async () => {
  const volumeClaimTemplates = [
    template('data', '6Gi', { crushDeviceClass: 'claimed' }),
    template('metadata', '2Gi'),
    template('wal', '1Gi'),
  ];
  for (const name of ['data', 'metadata', 'wal']) await addStorageClass(name);
  await applySide({
    storageClassDeviceSets: [
      { name: 'secret', count: 1, encrypted: true, portable: true, tuneDeviceClass: true, volumeClaimTemplates },
    ],
  });
  await expect.poll(status, { timeout: 60_000 }).toMatch(/PrepareNotStarting.*cannot be scheduled/);
  const paths = [
    await addVolume(sideNode, 'd0', 'data', 6),
    await addVolume(sideNode, 'm0', 'metadata', 2),
    await addVolume(sideNode, 'w0', 'wal', 1),
  ];
  await untilReady(side, 1);

  const { id, uuid, claims } = must((await sideOsds())[0], 'OSD');
  for (const path of paths) expect(await runOnNode(sideNode, ['cryptsetup', 'luksUUID', path])).toBe(`${uuid}\n`);
  const key = must((await kube.get(Secret, namespace, `spirula-luks.${claims?.data}`))?.data['dmcrypt-key'], 'key');
  await runOnNode(
    sideNode,
    ['cryptsetup', 'open', '--test-passphrase', '--key-file', '-', must(paths[0], 'volume')],
    key,
  );
  expect(await cephCli('config-key', 'ls')).not.toContain(uuid);
  expect(await metadataOf(id)).toMatchObject({ bluefs_dedicated_db: '1', bluefs_dedicated_wal: '1' });
  expect(await cephCli('osd', 'crush', 'get-device-class', String(id))).toBe('claimed');
  expect(JSON.parse(await cephCli('osd', 'find', String(id)))).toMatchObject({
    crush_location: { host: 'side-secret-data-0' },
  });

  const client = await sidePool();
  const { upFrom } = await cephOsd(id);
  await kubectl('delete', 'deployment', `spirula-${side}-osd-${id}`);
  await until('it to boot again', async () => (await cephOsd(id)).upFrom > upFrom);
  await untilClean();
  expect(await client.verify()).toEqual({ acknowledged: 60, intact: 60 });
});

test('claims that grow restart their OSDs one at a time, when Ceph allows it', async () => {
  for (const name of ['d0', 'd1']) await addVolume(sideNode, name, 'data', 6);
  const applySet = (size: string): Promise<void> =>
    applySide({
      allowOsdCrushWeightUpdate: true,
      storageClassDeviceSets: [
        { name: 'grows', count: 2, encrypted: true, volumeClaimTemplates: [template('data', size)] },
      ],
    });
  await applySet('6Gi');
  await untilReady(side, 2);
  const client = await sidePool(2);
  const osds = await sideOsds();
  expect(osds.map(({ node }) => node)).toEqual([sideNode, sideNode]);
  const boots = (): Promise<number[]> => Promise.all(osds.map(async ({ id }) => (await cephOsd(id)).upFrom));
  const before = await boots();

  await cephCli('osd', 'pool', 'set', side, 'min_size', '2');
  await applySet('9Gi');
  const claims = (): Promise<Claim[]> => kube.list(Claim, namespace, { [labels.deviceSet]: 'grows' });
  await expect
    .poll(async () => (await claims()).map(({ spec }) => spec.resources.requests.storage), { timeout: 30_000 })
    .toEqual(['9Gi', '9Gi']);
  for (const { metadata } of await claims()) await growClaim(metadata.name, 9);
  await expect.poll(status, { timeout: 30_000 }).toContain('NotOkToStop');
  expect(await boots()).toEqual(before);

  await cephCli('osd', 'pool', 'set', side, 'min_size', '1');
  await client.writeDuring(async () => {
    await until('both to have grown', async () => {
      const states = await Promise.all(osds.map(({ id }) => cephOsd(id)));
      if (states.every(({ up }) => !up)) return 'both down';
      return states.every(({ up, upFrom }, index) => up && upFrom > (before[index] ?? 0)) && 'one at a time';
    }).then((how) => expect(how).toBe('one at a time'));
    await untilReady(side, 2);
  });
  const { nodes } = JSON.parse(await cephCli('osd', 'tree', '-f', 'json')) as {
    nodes: { id: number; crush_weight?: number }[];
  };
  for (const { id } of osds) {
    // Less the LUKS header.
    expect(Number((await metadataOf(id)).bluestore_bdev_size)).toBe(9 * 2 ** 30 - 16 * 2 ** 20);
    expect(nodes.find((node) => node.id === id)?.crush_weight).toBeCloseTo(9 / 1024, 4);
  }
  expect((await kube.get(ConfigMap, namespace, `spirula-${side}-disruptions`))?.data).toEqual({});
  const { acknowledged, intact } = await client.verify();
  expect(intact).toBe(acknowledged);
});

test('an old volumeSources entry uses an existing claim, but not one that holds a filesystem', async () => {
  const claim = (name: string): object => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name, namespace },
    spec: blockClaim(name, '6Gi'),
  });
  await apply(claim('blank'), claim('used'));
  await addVolume(sideNode, 'blank', 'blank', 6);
  const used = await addVolume(sideNode, 'used', 'used', 6);
  await runOnNode(sideNode, ['mkfs.ext4', '-q', used]);
  const head = (): Promise<string> => shell(sideNode, 'head -c 32M "$1" | sha256sum', used);
  const before = await head();

  await applySide({
    volumeSources: ['blank', 'used'].map((name) => ({ name, persistentVolumeClaimSource: { claimName: name } })),
  });
  await expect.poll(status, { timeout: 120_000 }).toMatch(/blank +1\/1 +Ready/);
  await expect
    .poll(status, { timeout: 60_000 })
    .toMatch(/The volume of used is not free: .* holds a filesystem \(ext4\)/);
  expect(await head()).toBe(before);
});
