import type { Device } from '@spirula/api';
import { device, GiB, record } from '@spirula/api/fixtures';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { History, NodePlan } from '../src/index.ts';
import { planFor } from './helpers.ts';

/** One physical disk. Each shape states for itself which of its devices may be written. */
interface Disk {
  devices: Device[];
  free: string[];
  /** May take databases although it is not blank. */
  shared?: string;
  history?: 'owned' | 'retired';
}

const shapes: ((name: string, sizeBytes: number) => Disk)[] = [
  ...Array.from({ length: 5 }, () => (name: string, sizeBytes: number) => ({
    devices: [device(name, { sizeBytes })],
    free: [name],
  })),
  (name) => ({ devices: [device(name, { signature: 'ext4' })], free: [] }),
  (name) => ({ devices: [device(name, { partitionTable: 'gpt' })], free: [] }),
  (name) => ({ devices: [device(name)], free: [], history: 'owned' }),
  (name) => ({ devices: [device(name)], free: [], history: 'retired' }),
  (name) => ({ devices: [device(name), part(name, 1)], free: [], history: 'owned' }),
  (name) => ({ devices: [device(name, { partitionTable: 'gpt' }), part(name, 1)], free: [], history: 'retired' }),
  (name) => ({ devices: [device(name, { signature: 'ceph_bluestore' }), part(name, 1)], free: [] }),
  (name) => ({
    devices: [device(name, { partitionTable: 'gpt' }), part(name, 1), part(name, 2, { mountpoint: '/' })],
    free: [`${name}1`],
  }),
  (name) => ({ devices: [device(name, { signature: 'LVM2_member' }), volume(name, 'vg-data')], free: [`${name}1`] }),
  (name) => ({
    devices: [
      device(name, { signature: 'LVM2_member' }),
      volume(name, 'ceph-osd--block--11111111--2222--3333--4444--555555555555'),
    ],
    free: [],
  }),
  (name, sizeBytes) => ({
    devices: [
      device(name, { sizeBytes, signature: 'LVM2_member' }),
      volume(name, 'ceph-osd--db--x', { sizeBytes: GiB, signature: 'ceph_bluestore' }),
    ],
    free: [],
    shared: name,
  }),
  (name) => ({ devices: [device(name), device(`${name}2`, { id: `wwn:${name}` })], free: [] }),
  (name) => ({
    devices: [
      device(name),
      device(`${name}2`, { id: `wwn:${name}` }),
      device(`${name}1`, { id: `wwn:${name}`, type: 'mpath', parents: [name, `${name}2`] }),
    ],
    free: [`${name}1`],
  }),
];

function part(disk: string, number: number, more: Partial<Device> = {}): Device {
  return device(`${disk}${number}`, { type: 'part', parents: [disk], ...more });
}

function volume(disk: string, name: string, more: Partial<Device> = {}): Device {
  return device(`${disk}1`, { type: 'lvm', path: `/dev/mapper/${disk}${name}`, parents: [disk], ...more });
}

const letters = ['a', 'b', 'c', 'd', 'e', 'f'];
const names = fc
  .tuple(
    fc.constantFrom('', '/dev/', '/dev/disk/by-id/ata-'),
    fc.constantFrom(...letters),
    fc.constantFrom('', '', '1', '2'),
  )
  .map(([at, letter, number]) => `${at}sd${letter}${number}`);
const config = fc.record(
  {
    metadataDevice: names,
    osdsPerDevice: fc.integer({ min: 1, max: 3 }),
    databaseSizeMB: fc.constantFrom(1024, 30_000),
  },
  { requiredKeys: [] },
);
const storage = fc.record(
  {
    useAllDevices: fc.constant(true),
    config,
    deviceFilter: fc.constantFrom('^sd', '[a-c]', '1$'),
    devices: fc.array(fc.record({ name: names, config }), { maxLength: 8 }),
  },
  { requiredKeys: ['useAllDevices', 'config'] },
);
const disks = fc.tuple(
  ...letters.map((letter) =>
    fc
      .tuple(fc.constantFrom(...shapes), fc.constantFrom(3, 20, 100))
      .map(([shape, gib]) => shape(`sd${letter}`, gib * GiB)),
  ),
);

function historyOf(all: Disk[]): Partial<History> {
  const ids = (kind: Disk['history']): string[] =>
    all.flatMap(({ devices, history }) => (history === kind ? (devices[0]?.id ?? []) : []));
  return {
    osds: ids('owned').map((id, index) => record({ id: index, disk: { id, path: '/dev/gone' } })),
    barred: new Map(ids('retired').map((id) => [id, 'it was replaced'])),
  };
}

const samples = await fc.sample(
  fc.record({ storage, disks, order: fc.array(fc.nat(), { minLength: 18, maxLength: 18 }) }),
  { seed: 20_261_225, numRuns: 5000 },
);
const cases = samples.map((one) => {
  const devices = one.disks.flatMap((disk) => disk.devices);
  const plan = (list: Device[]): NodePlan => planFor(one.storage, list, historyOf(one.disks));
  const shuffled = devices
    .map((item, index) => ({ item, key: one.order[index] ?? 0 }))
    .toSorted((a, b) => a.key - b.key);
  const planned = plan(devices);
  const creates = planned.disks.flatMap(({ device: data, create }) => (create ? [{ data, ...create }] : []));
  return { ...one, planned, creates, again: () => plan(shuffled.map(({ item }) => item)) };
});

test('the cases reach what matters', () => {
  const creates = cases.flatMap((one) => one.creates);
  expect(creates.filter(({ metadataDevice }) => metadataDevice?.signature).length).toBeGreaterThan(20);
  expect(new Set(creates.map(({ data }) => data.type))).toEqual(new Set(['disk', 'part', 'lvm', 'mpath']));
});

test('a plan writes only to devices that are free', () => {
  for (const { disks: all, creates } of cases) {
    const free = all.flatMap((disk) => disk.free);
    expect(free).toEqual(expect.arrayContaining(creates.map(({ data }) => data.name)));
    expect([...free, ...all.map(({ shared }) => shared)]).toEqual(
      expect.arrayContaining(creates.flatMap(({ metadataDevice }) => metadataDevice?.name ?? [])),
    );
  }
});

test('a plan uses no disk twice, and gives out no more of a metadata device than it has', () => {
  for (const { creates } of cases) {
    const byMetadata = Map.groupBy(
      creates.filter(({ metadataDevice }) => metadataDevice),
      ({ metadataDevice }) => metadataDevice,
    );
    const written = [...creates.map(({ data }) => data), ...byMetadata.keys()];
    expect(new Set(written.map((one) => one?.id)).size).toBe(written.length);
    expect(written.filter((one) => written.some((other) => other?.parents.includes(one?.name ?? '')))).toEqual([]);
    for (const [metadata, tenants] of byMetadata) {
      const whole = metadata?.sizeBytes ?? 0;
      const given = tenants.reduce((sum, { count, databaseBytes = whole }) => sum + count * databaseBytes, 0);
      expect(given).toBeLessThanOrEqual(whole - (metadata?.signature ? GiB : 0));
    }
  }
});

test('a plan does not depend on the order of the disks, and gives a reason for each', () => {
  for (const { planned, again } of cases) {
    expect(again()).toEqual(planned);
    expect(planned.disks.filter(({ reason }) => reason === '')).toEqual([]);
  }
});
