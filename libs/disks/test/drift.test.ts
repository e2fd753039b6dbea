import { type Device, type NodeOsd, type OsdNodeStatus } from '@spirula/api';
import { device, GiB, record } from '@spirula/api/fixtures';
import { readSettings, type Settings } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { describeDrift, driftOn, historyOf, type Host, planNode, rebuildObstacle, refOf } from '../src/index.ts';

const host: Host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
const first = device('sdb', { signature: 'ceph_bluestore' });
const second = device('sdc', { signature: 'ceph_bluestore' });
const fast = device('nvme0n1', { sizeBytes: 20 * GiB });
const osdOn = (id: number, disk = first, more: Partial<NodeOsd> = {}): NodeOsd => ({
  ...record({ id, uuid: `uuid-${id}`, disk, encrypted: false, deviceClass: 'hdd' }),
  state: 'Up',
  in: true,
  ...more,
});
const statusWith = (...osds: NodeOsd[]): OsdNodeStatus => ({ inventory: [first, second, fast], osds });
const settingsFor = (config: object, deviceFilter = '^sd'): Settings =>
  readSettings({ storage: { useAllNodes: true, deviceFilter, config } });

test.each<[object, Partial<NodeOsd>, string]>([
  [{}, {}, ''],
  [{ encryptedDevice: 'true' }, {}, 'encryptedDevice is false, and the spec says true'],
  [{ encryptedDevice: 'false' }, { encrypted: true }, ''],
  [{ osdsPerDevice: '2' }, {}, 'osdsPerDevice is 1, and the spec says 2'],
  [{ deviceClass: 'cold' }, {}, 'deviceClass is hdd, and the spec says cold'],
  [{}, { deviceClass: 'cold' }, ''],
  [{ metadataDevice: 'nvme0n1' }, {}, 'metadataDevice is none, and the spec says nvme0n1'],
  [{ metadataDevice: 'nvme0n1' }, { metadataDisk: refOf(fast) }, ''],
  [{ metadataDevice: 'absent' }, { metadataDisk: refOf(fast) }, ''],
])('under %j, an OSD with %j differs by "%s"', (config, more, said) => {
  const osd = osdOn(3, first, more);
  expect(describeDrift(driftOn(settingsFor(config), host, statusWith(osd), [osd]).get(3) ?? [])).toBe(said);
});

test('a rebuild is possible only if every OSD would come back', () => {
  const osd = osdOn(3);
  const obstacle = (settings: Settings, osds = [osd], on = host): string | undefined =>
    rebuildObstacle(settings, on, statusWith(...osds), osds, 0);
  expect(obstacle(settingsFor({ encryptedDevice: 'true', metadataDevice: 'nvme0n1' }))).toBeUndefined();
  expect(obstacle(settingsFor({}, '^sdc'))).toContain('does not match deviceFilter');
  expect(obstacle(settingsFor({ metadataDevice: 'absent' }))).toContain('does not exist');
  expect(obstacle(settingsFor({ metadataDevice: 'nvme0n1', databaseSizeMB: '99999' }))).toContain('too little');
  expect(obstacle(settingsFor({}), [osd, osdOn(4)])).toContain('only 1 OSD');
  expect(obstacle(settingsFor({}), [osdOn(3, device('gone'))])).toContain('offline or gone');
  expect(obstacle(settingsFor({}), [osd], { ...host, cordoned: true })).toContain('would not be taken again');
});

test('the first OSD that is rebuilt for a metadata device leaves room for the others', () => {
  const drift = [{ setting: 'metadataDevice', wants: 'nvme0n1' } as const];
  const status = {
    inventory: [device('sdb'), second, fast],
    osds: [osdOn(3, first, { drift, state: 'Destroyed', fate: 'Rebuild' }), osdOn(4, second, { drift })],
  };
  const { disks } = planNode(settingsFor({ metadataDevice: 'nvme0n1' }), host, status.inventory, historyOf(status, 0));
  expect(disks.flatMap(({ create }) => create?.databaseBytes ?? [])).toEqual([10 * GiB - 4 * 2 ** 20]);
});

test('the databases of adopted OSDs count once, although their volumes are not named after the OSDs', () => {
  const databaseBytes = 9 * GiB;
  const [one, other] = [adopted(3, first), adopted(4, second)];
  function adopted(id: number, disk: Device): NodeOsd {
    return osdOn(id, disk, { metadataDisk: refOf(fast), databaseBytes, volumes: [`ceph--group-osd--db--own${id}`] });
  }
  const volumes = [one, other].map(({ id, volumes: [name] = [] }) =>
    device(`dm-${id}`, { type: 'lvm', path: `/dev/mapper/${name}`, parents: [fast.name], sizeBytes: databaseBytes }),
  );
  const status = { osds: [one, other], inventory: [first, second, { ...fast, signature: 'LVM2_member' }, ...volumes] };
  expect(rebuildObstacle(settingsFor({ metadataDevice: 'nvme0n1' }), host, status, [one], 0)).toBeUndefined();
});
