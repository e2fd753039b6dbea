import { truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { diskFile, plugDisk, pullDisk, share, until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { plug, shell, type TestDisk } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { layoutOf } from '../src/movement.ts';
import { joinSide, onSide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import { ceph, cephCli, kubectl, metadataOf, removePools, untilReady, weightOf } from '../src/world.ts';

const GiB = 2 ** 30;
let client: Client;
let disks: Record<'plain' | 'encrypted' | 'fast' | 'faster', TestDisk>;

async function configure(config: object): Promise<void> {
  const devices = [{ name: disks.plain.link }, { name: disks.encrypted.link, config: { encryptedDevice: true } }];
  await joinSide({ config, allowOsdCrushWeightUpdate: true, nodes: [{ name: sideNode, devices }] });
  await untilReady(side, 2);
}

const each = async (field: string): Promise<number[]> =>
  Promise.all((await sideOsds()).map(async ({ id }) => Number((await metadataOf(id))[field] ?? 0)));

/** Mends the drift under load, and checks that no OSD was made again and no PG has changed its OSDs. */
async function expectMendedInPlace(): Promise<void> {
  const state = async (): Promise<unknown> => [(await sideOsds()).map(({ uuid }) => uuid), await layoutOf()];
  const before = await state();
  expect(await underLoad(client, () => onSide('rebuild', '--drifted', '--yes'))).toEqual(sound);
  expect(await state()).toEqual(before);
  await expect.poll(() => onSide('status')).toContain('Ready (Settled)');
}

beforeAll(async () => {
  // The balancer would move PGs of its own accord, which could not be told from backfill that a change had caused.
  await cephCli('config', 'set', 'mgr', 'mgr/balancer/upmap_max_deviation', '1000');
  client = await bothPoolsOnPlainOsds();
  const small = { sizeGiB: 5 };
  disks = {
    plain: await plug(sideNode),
    encrypted: await plug(sideNode),
    fast: await plug(sideNode, small),
    faster: await plug(sideNode, small),
  };
  await configure({});
});
afterAll(async () => {
  await removePools('data', 'coded');
  await removeSide();
  await cephCli('config', 'rm', 'mgr', 'mgr/balancer/upmap_max_deviation');
});

test('a raw and an encrypted OSD gain a database device and another class, with no backfill', async () => {
  await configure({ metadataDevice: disks.fast.link, databaseSizeMB: 1024, deviceClass: 'cold' });
  await expectMendedInPlace();
  expect(await each('bluefs_db_size')).toEqual([expect.closeTo(GiB, -8), expect.closeTo(GiB, -8)]);
  const crush = await ceph.crush();
  expect((await sideOsds()).map(({ id }) => crush.classOf(id))).toEqual(['cold', 'cold']);
  expect(await shell(sideNode, 'lsblk --noheadings --output TYPE "$1" | grep -c crypt', disks.fast.link)).toBe('1\n');
});

test('their databases are enlarged', async () => {
  await configure({ metadataDevice: disks.fast.link, databaseSizeMB: 2048 });
  await expectMendedInPlace();
  expect(await each('bluefs_db_size')).toEqual([expect.closeTo(2 * GiB, -8), expect.closeTo(2 * GiB, -8)]);
});

test('their databases move to another device, and leave the old one blank', async () => {
  await configure({ metadataDevice: disks.faster.link, databaseSizeMB: 2048 });
  await expectMendedInPlace();
  expect(await sideOsds()).toMatchObject([0, 1].map(() => ({ metadataDisk: { serial: disks.faster.serial } })));
  expect(await shell(sideNode, 'wipefs "$1"', disks.fast.link)).toBe('');
});

test('they grow when their disks have, and get their new weights', async () => {
  const ids = (await sideOsds()).map(({ id }) => id);
  // The lab's SCSI target takes a disk's size when the disk is plugged in.
  await onSide('pause');
  await kubectl('scale', 'deployment', '--selector', `spirula.dev/cluster=${side},app=spirula-osd`, '--replicas=0');
  await kubectl(
    'wait',
    '--for=delete',
    'pod',
    '--selector',
    `spirula.dev/cluster=${side},app=spirula-osd`,
    '--timeout=120s',
  );
  await shell(sideNode, 'dmsetup remove_all');
  for (const { serial } of [disks.plain, disks.encrypted]) {
    await pullDisk(serial);
    await truncate(join(share, diskFile(serial)), 9 * GiB);
    await plugDisk(sideNode, serial);
  }
  await onSide('resume');
  const outcome = await underLoad(client, () =>
    until('the OSDs to have grown', async () =>
      (await each('bluestore_bdev_size')).every((bytes) => bytes > 8.9 * GiB),
    ).then(() =>
      until('a new weight', async () => (await Promise.all(ids.map(weightOf))).some((weight = 0) => weight > 0.008)),
    ),
  );
  expect(outcome).toEqual(sound);
});
