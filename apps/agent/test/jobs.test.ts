import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { device } from '@spirula/api/fixtures';
import { Inventory } from '@spirula/disks';
import { expect, onTestFinished, test } from 'vitest';
import { setLed, slotOf } from '../src/enclosures.ts';
import type { Extent } from '../src/lvm.ts';
import { exposition, samplesOf } from '../src/metrics.ts';
import { foundOsds } from '../src/survey.ts';

const [uuid, other] = ['11111111-2222-3333-4444-555555555555', '99999999-2222-3333-4444-555555555555'];
const [sdb, sdc] = [device('sdb'), device('sdc')];
const inventory = new Inventory([sdb, sdc]);

function extent(name: string, on: string, tags: Record<string, string>): Extent {
  const all = Object.entries({ osd_fsid: uuid, ...tags }).map(([key, value]): [string, string] => [
    `ceph.${key}`,
    value,
  ]);
  return {
    name,
    fullName: `g/${name}`,
    path: `/dev/mapper/g-${name.replaceAll('-', '--')}`,
    on,
    sizeBytes: 7,
    tags: new Map(all),
  };
}

test("finds the disks under ceph-volume's volumes, and notes those that are not named after the OSD", () => {
  const block = extent(`osd-block-${uuid}`, '/dev/sdb', { type: 'block', encrypted: '1', db_device: 'x' });
  const database = extent(`osd-db-${other}`, '/dev/sdc', { type: 'db' });
  expect(foundOsds(inventory, [database, block], [])).toMatchObject([
    {
      uuid,
      mode: 'lvm',
      encrypted: true,
      disk: { id: sdb.id },
      metadataDisk: { id: sdc.id },
      volumes: [database.path.slice(12)],
      unsupported: undefined,
    },
  ]);
  expect(foundOsds(inventory, [block], [])[0]?.unsupported).toContain('its database');
});

test('does not choose between a raw disk and a copy of it', () => {
  expect(foundOsds(inventory, [], [[sdb, uuid]])).toMatchObject([
    { mode: 'raw', disk: { id: sdb.id }, unsupported: undefined },
  ]);
  expect(
    foundOsds(
      inventory,
      [],
      [
        [sdb, uuid],
        [sdc, uuid],
      ],
    )[0]?.unsupported,
  ).toBe('both /dev/sdb and /dev/sdc have its label');
});

test('lights the slot that the kernel links a disk to, and writes nowhere else', async () => {
  const sys = mkdtempSync(join(tmpdir(), 'sys-'));
  onTestFinished(() => rmSync(sys, { recursive: true }));
  const slot = join(sys, 'class/enclosure/0:0:8:0/Slot 03');
  for (const folder of [slot, join(sys, 'class/block/sdb/device')]) mkdirSync(folder, { recursive: true });
  symlinkSync(slot, join(sys, 'class/block/sdb/device/enclosure_device:Slot 03'));
  for (const folder of [slot, sys]) writeFileSync(join(folder, 'locate'), '0');

  expect([slotOf('sdb', sys), slotOf('sdc', sys)]).toEqual(['0:0:8:0/Slot 03', undefined]);
  await setLed('0:0:8:0/Slot 03', true, sys);
  await expect(setLed('../..', true, sys)).rejects.toThrow('no enclosure slot');
  expect([slot, sys].map((folder) => readFileSync(join(folder, 'locate'), 'utf8'))).toEqual(['1', '0']);
});

test('gives useful counters the names that dashboards look for', () => {
  const kind = (priority: number): object => ({ priority, metric_type: 'counter' });
  const schema = { osd: [{ labels: {}, counters: { op: kind(10), op_latency: kind(10), debug: kind(0) } }] };
  const dump = { osd: [{ labels: {}, counters: { op: 4, op_latency: { avgcount: 4, sum: 0.5 }, debug: 1 } }] };
  expect(
    exposition(samplesOf('osd.3', schema, dump))
      .split('\n')
      .filter((line) => line.startsWith('ceph')),
  ).toEqual([
    'ceph_osd_op{ceph_daemon="osd.3"} 4',
    'ceph_osd_op_latency_sum{ceph_daemon="osd.3"} 0.5',
    'ceph_osd_op_latency_count{ceph_daemon="osd.3"} 4',
  ]);
});

test('finds a WAL on a volume, and an encrypted database on a plain partition', () => {
  const partition = device('sdd1', { type: 'part', links: ['/dev/disk/by-partuuid/p1'] });
  const tags = { type: 'block', encrypted: '1', db_device: '/dev/sdx1', db_uuid: 'p1', wal_device: 'x' };
  const own = [extent(`osd-block-${uuid}`, '/dev/sdb', tags), extent(`osd-wal-${uuid}`, '/dev/sdc', { type: 'wal' })];
  expect(foundOsds(new Inventory([sdb, sdc, partition]), own, [])).toMatchObject([
    { metadataDisk: { id: partition.id }, walDisk: { id: sdc.id }, volumes: ['p1'], unsupported: undefined },
  ]);
});
