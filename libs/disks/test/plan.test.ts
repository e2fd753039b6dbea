import type { Device } from '@spirula/api';
import { device, GiB, record } from '@spirula/api/fixtures';
import { readSettings } from '@spirula/storage-spec';
import { describe, expect, test } from 'vitest';
import { planNode } from '../src/index.ts';
import { host, planFor, reasonOf, taken } from './helpers.ts';

const nvme = device('nvme0n1', {
  rotational: false,
  sizeBytes: 1000 * GiB,
  model: 'Samsung SSD 980',
  vendor: 'SAMSUNG',
});
const volume = (name: string, path: string, parent: string, more: Partial<Device> = {}): Device =>
  device(name, { type: 'lvm', path: `/dev/mapper/${path}`, parents: [parent], ...more });
const all = { useAllDevices: true };

describe('selectors', () => {
  const devices = [
    device('sda'),
    device('sdb'),
    device('sdc', { partitionTable: 'gpt' }),
    device('sdc1', { type: 'part', parents: ['sdc'] }),
    device('sdd', { signature: 'LVM2_member' }),
    volume('dm-0', 'vg-osd', 'sdd', { links: ['/dev/vg/osd'] }),
    device('sde', { transport: 'usb' }),
    nvme,
  ];
  test.each<[object, string[]]>([
    [{}, []],
    [all, ['nvme0n1', 'sda', 'sdb', 'sdc1']],
    [{ deviceFilter: 'sd[ab]' }, ['sda', 'sdb']],
    [{ deviceFilter: '^dm' }, []],
    [{ devicePathFilter: 'by-id/ata-sdb$' }, ['sdb']],
    [{ devices: [{ name: 'sda' }, { name: '/dev/sdb' }, 'sde'] }, ['sda', 'sdb', 'sde']],
    [{ devices: [{ name: 'sda', fullpath: '/dev/disk/by-id/ata-sdb' }] }, ['sdb']],
    [{ devices: [{ name: '/dev/vg/osd' }, { name: 'sdc1' }] }, ['dm-0', 'sdc1']],
    [{ ...all, deviceFilter: 'sda', devicePathFilter: 'sdb', devices: [{ name: 'sdc1' }] }, ['sdc1']],
    [{ ...all, deviceFilter: 'sda', devicePathFilter: 'sdb' }, ['sda']],
    [{ ...all, deviceFilter: '', devices: [] }, ['nvme0n1', 'sda', 'sdb', 'sdc1']],
    [{ deviceSelector: { rotational: 0 } }, ['nvme0n1']],
    [{ deviceSelector: { size: '500G:2T', model: 'ssd_980', vendor: 'samsung' } }, ['nvme0n1']],
    [{ deviceSelector: { size: '1.1TB' } }, ['nvme0n1']],
    [{ deviceFilter: 'sda|nvme', deviceSelector: { size: ':200G' } }, ['sda']],
  ])('%j takes %j', (storage, names) => {
    expect(taken(planFor(storage, devices))).toEqual(names);
  });

  test("the cluster's devices beat a node's filter, as in Rook", () => {
    expect(
      taken(planFor({ useAllNodes: false, devices: ['sda'], nodes: [{ name: 'n1', deviceFilter: 'sdb' }] }, devices)),
    ).toEqual(['sda']);
  });

  test.each<[object, string, RegExp]>([
    [{ deviceFilter: '^vd' }, 'spec.storage.deviceFilter', /matches no disk on n1.*\/dev\/sda/],
    [{ deviceSelector: { vendor: 'nobody' } }, 'spec.storage.deviceSelector', /matches no disk/],
    [{ devices: ['sda', 'sdz'] }, 'spec.storage.devices[1]', /sdz does not exist on n1/],
    [{ devices: ['sda', '/dev/disk/by-id/ata-sda'] }, 'spec.storage.devices[1]', /listed twice/],
    [{ ...all, config: { metadataDevice: 'sdz' } }, 'spec.storage.config.metadataDevice', /sdz does not exist/],
  ])('%j is warned of', (storage, path, message) => {
    expect(planFor(storage, devices).warnings).toEqual([{ path, message: expect.stringMatching(message) }]);
  });
});

test.each<[Partial<Device>, string]>([
  [{ signature: 'xfs' }, 'it holds a filesystem (xfs)'],
  [{ signature: 'ceph_bluestore' }, 'it holds a Ceph OSD that this OsdCluster does not run'],
  [{ partitionTable: 'dos' }, 'it has a dos partition table'],
  [{ mountpoint: '/data' }, 'it is mounted at /data'],
  [{ readOnly: true }, 'it is read-only'],
  [{ offline: true }, 'it is offline'],
  [{ sizeBytes: GiB }, 'it has 1 GiB, and the least is 5 GiB'],
  [{ type: 'part', sizeBytes: undefined }, 'it is a partition of unknown size'],
  [{ name: 'rbd0' }, 'it is not a local disk'],
  [{ type: 'rom' }, 'Spirula does not use devices of type rom'],
])('a listed disk with %j is skipped', (state, reason) => {
  expect(planFor({ devices: ['/dev/sda'] }, [device('sda', state)]).disks).toMatchObject([{ use: 'skip', reason }]);
});

test('the nearest config wins, key by key', () => {
  const devices = [
    { name: 'sda', config: { osdsPerDevice: 1, encryptedDevice: false, deviceClass: 'own' } },
    { name: 'nvme0n1' },
  ];
  const nodes = [
    { name: 'n1', config: { osdsPerDevice: '3', initialWeight: '0.5TiB' }, location: 'rack=r.1', devices },
  ];
  const config = { osdsPerDevice: 2, encryptedDevice: 'true', primaryAffinity: '0', crushRoot: 'cold' };
  const shared = { initialWeight: 0.5, primaryAffinity: 0, location: 'root=cold host=n1 rack=r-1' };
  expect(
    planFor({ useAllNodes: false, config, nodes }, [device('sda'), nvme]).disks.map(({ create }) => create),
  ).toEqual([
    { count: 3, osdSettings: { ...shared, mode: 'lvm', encrypted: true, deviceClass: 'nvme' } },
    { count: 1, osdSettings: { ...shared, mode: 'raw', encrypted: false, deviceClass: 'own' } },
  ]);
});

describe('multipath', () => {
  const paths = ['sda', 'sdb'].map((name) => device(name, { id: 'wwn:1', links: ['/dev/disk/by-id/wwn-1'] }));
  const map = device('dm-0', {
    id: 'wwn:1',
    type: 'mpath',
    path: '/dev/mapper/mpatha',
    parents: ['sda', 'sdb'],
    links: [],
  });

  test.each([all, { deviceFilter: '^mpath' }, { devices: ['mpatha'] }, { devices: ['/dev/disk/by-id/wwn-1'] }])(
    'counts once under %j',
    (storage) => {
      expect(taken(planFor(storage, [...paths, map]))).toEqual(['dm-0']);
    },
  );

  test('never offers a path, even if it is listed or has no map', () => {
    expect(reasonOf(planFor({ devices: ['sda'] }, [...paths, map]), 'sda')).toBe(
      'it is one path of the multipath disk /dev/mapper/mpatha',
    );
    expect(taken(planFor(all, paths))).toEqual([]);
  });
});

test.each<[string, Partial<Device>, object]>([
  ["another cluster's", { signature: 'ceph_bluestore' }, {}],
  ['one that udev takes for an Atari disk', { partitionTable: 'atari' }, {}],
  ['its own, before udev has noticed', {}, { osds: [record()] }],
])('phantom partitions inside a BlueStore disk are not offered: %s', (_, state, history) => {
  const plan = planFor(all, [device('sdb', state), device('sdb2', { type: 'part', parents: ['sdb'] })], history);
  expect(taken(plan)).toEqual([]);
  expect(reasonOf(plan, 'sdb2')).toContain('it lies inside /dev/sdb');
});

test("an OSD's disk is known by its identity after the names swap", () => {
  const plan = planFor(all, [device('sda', { id: 'wwn:sdb' }), device('sdb', { id: 'wwn:sda' })], { osds: [record()] });
  expect([reasonOf(plan, 'sda'), taken(plan)]).toEqual(['holds osd.3', ['sdb']]);
});

describe('a metadata device', () => {
  const sizes = (config: object, devices: Device[]): (number | undefined)[] =>
    planFor({ ...all, config: { metadataDevice: 'nvme0n1', ...config } }, devices).disks.flatMap(({ create }) =>
      create ? [(create.databaseBytes ?? NaN) / GiB] : [],
    );
  const member = { ...nvme, signature: 'LVM2_member' };
  const database = (gib: number): Device => volume('dm-0', 'ceph--a-osd--db--b', 'nvme0n1', { sizeBytes: gib * GiB });

  test('is shared evenly, and is never a data disk itself', () => {
    expect(sizes({ osdsPerDevice: 2 }, [nvme, device('sda'), device('sdb')])).toEqual([
      expect.closeTo(250, 1),
      expect.closeTo(250, 1),
    ]);
    expect(planFor({ ...all, config: { metadataDevice: 'nvme0n1' } }, [nvme]).disks).toMatchObject([{ use: 'skip' }]);
  });

  test('gives a later disk as much of its free space as the earlier ones have', () => {
    expect(sizes({}, [member, database(300), device('sda')])).toEqual([300]);
    expect(sizes({ databaseSizeMB: 2048 }, [member, database(300), device('sda')])).toEqual([2]);
  });

  test('or says how much is lacking', () => {
    const plan = planFor({ ...all, config: { metadataDevice: 'nvme0n1' } }, [member, database(600), device('sda')]);
    expect(reasonOf(plan, 'sda')).toBe(
      'its metadata device /dev/nvme0n1 has 400 GiB free, which is 200 GiB too little for 1 database of 600 GiB',
    );
  });

  test.each<[string, Device[]]>([
    ['is missing', []],
    ['holds a filesystem', [{ ...nvme, signature: 'ext4' }]],
    ["holds the system's volumes", [member, volume('dm-0', 'vg-root', 'nvme0n1', { signature: 'ext4' })]],
  ])('that %s stops its data disks, which do not fall back on having none', (_, devices) => {
    const plan = planFor({ ...all, config: { metadataDevice: 'nvme0n1' } }, [...devices, device('sda')]);
    expect([taken(plan), reasonOf(plan, 'sda')]).toEqual([[], expect.stringContaining('its metadata device')]);
  });

  test('that is a logical volume serves one OSD', () => {
    const devices = [member, volume('dm-0', 'vg-osd--db--1', 'nvme0n1'), device('sda'), device('sdb')];
    expect(taken(planFor({ ...all, config: { metadataDevice: '/dev/mapper/vg-osd--db--1' } }, devices))).toEqual([
      'sda',
    ]);
  });
});

describe('nodes', () => {
  const storage = { ...all, useAllNodes: true };
  const needs = (key: string): object => ({
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'Exists' }] }],
      },
    },
  });
  const tainted = { taints: [{ key: 'db', effect: 'NoSchedule' }] };

  test.each<[string | undefined, object, object]>([
    ['NodeNotReady', {}, { ready: false, taints: [{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }] }],
    ['Cordoned', {}, { cordoned: true }],
    [undefined, { storage: { ...storage, scheduleAlways: true } }, { cordoned: true, ready: false }],
    ['Excluded', {}, tainted],
    [undefined, { placement: { all: { tolerations: [{ key: 'db', operator: 'Exists' }] } } }, tainted],
    ['Excluded', { placement: { all: needs('a'), osd: needs('b') } }, { labels: { b: '' } }],
    [undefined, { placement: { all: needs('a'), osd: needs('b') } }, { labels: { a: '', b: '' } }],
    [undefined, { placement: { all: needs('a') }, storage: { ...storage, onlyApplyOSDPlacement: true } }, {}],
    ['NotInSpec', { storage: { ...all, nodes: [{ name: 'n2' }] } }, {}],
    [undefined, { storage: { ...all, nodes: [{ name: 'short' }] } }, { labels: { 'kubernetes.io/hostname': 'short' } }],
    ['InvalidSpec', { storage: { ...all, nodes: [{ name: 'n1', deviceFilter: '(' }] } }, {}],
    [undefined, { storage: { ...all, nodes: [{ name: 'n1' }, { name: 'n2', deviceFilter: '(' }] } }, {}],
  ])('%s: %j on %j', (reason, spec, node) => {
    const plan = planNode(readSettings({ storage, ...spec }), host(node), [device('sda')]);
    expect([plan.obstacle?.reason, taken(plan)]).toEqual([reason, reason ? [] : ['sda']]);
  });

  test.each([{ useAllNodes: true }, { nodes: [{ name: 'n1' }] }])(
    'are left to Rook if its storage is %j',
    (rookStorage) => {
      const plan = planNode(readSettings({ storage }, { rook: { storage: rookStorage } }), host(), [device('sda')]);
      expect([plan.obstacle?.reason, taken(plan)]).toEqual(['ClaimedByRook', []]);
    },
  );

  test("get Rook's CRUSH location from their labels", () => {
    const labels = {
      'topology.kubernetes.io/zone': 'eu.a',
      'topology.kubernetes.io/region': 'eu.a',
      'topology.rook.io/rack': 'r1',
    };
    const { disks } = planNode(readSettings({ storage }), host({ name: 'n1.lan', labels }), [device('sda')]);
    expect(disks[0]?.create?.osdSettings.location).toBe('root=default host=n1-lan rack=r1 zone=eu-a');
  });
});

describe('excludeDevices', () => {
  const devices = [
    device('sda'),
    device('sdb', { serial: '0123', links: ['/dev/disk/by-id/kept'] }),
    device('sdc', { partitionTable: 'gpt' }),
    device('sdc1', { type: 'part', parents: ['sdc'] }),
  ];
  test.each<[object, string[]]>([
    [{ ...all, excludeDevices: ['0123'] }, ['sda', 'sdc1']],
    [{ ...all, excludeDevices: ['/dev/disk/by-id/kept', 'sdc'] }, ['sda']],
    [{ devices: ['sda', 'sdb'], excludeDevices: ['sdb'] }, ['sda']],
    [
      { ...all, excludeDevices: ['sda'], useAllNodes: false, nodes: [{ name: 'n1', excludeDevices: ['sdb'] }] },
      ['sdc1'],
    ],
    [{ devices: ['sda'], config: { metadataDevice: 'sdb' }, excludeDevices: ['0123'] }, []],
  ])('%j takes %j', (storage, names) => expect(taken(planFor(storage, devices))).toEqual(names));

  test.each([
    { excludeDevice: ['sdb'] },
    { excludeDevices: 'sdb' },
    { excludeDevices: [{ name: 'sdb' }] },
    // YAML reads the serial 0123 as this number.
    { excludeDevices: [123] },
    { config: { excludeDevices: ['sdb'] } },
  ])('%j is an error, and takes nothing', (mistake) => {
    expect(planFor({ ...all, ...mistake }, devices).obstacle?.reason).toBe('InvalidSpec');
  });
});
