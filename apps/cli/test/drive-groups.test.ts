import { readSettings } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { storageOfDriveGroups } from '../src/files/drive-groups.ts';
import { parseYaml } from '../src/files/yaml.ts';

const imported = (...groups: string[]): object | undefined =>
  storageOfDriveGroups(
    parseYaml(groups.map((group) => `service_type: osd\nservice_id: test\n${group}`).join('\n---\n'), 'file'),
  )?.storage;

test('filters become a deviceSelector, and a label a group of nodes', () => {
  const storage = imported(`placement: { label: osd }
spec:
  data_devices: { rotational: 1, size: '4T:' }
  db_devices: { paths: [/dev/nvme0n1] }
  block_db_size: 60G
  encrypted: true`);
  expect(storage).toEqual({
    nodeGroups: [
      {
        name: 'osd',
        nodeSelector: { 'ceph.io/osd': 'true' },
        deviceSelector: { rotational: true, size: '4T:' },
        config: { metadataDevice: '/dev/nvme0n1', databaseSizeMB: '61440', encryptedDevice: 'true' },
      },
    ],
  });
  expect(readSettings({ storage })).toMatchObject({ errors: [], warnings: [] });
});

test('the paths of several groups add up on a host, each with its own config', () => {
  expect(
    imported(
      'placement: { hosts: [a] }\ndata_devices: { paths: [/dev/sdb] }',
      'placement: { hosts: [a] }\nspec: { data_devices: { paths: [/dev/sdc] }, osds_per_device: 2 }',
    ),
  ).toEqual({
    nodes: [{ name: 'a', devices: [{ name: '/dev/sdb' }, { name: '/dev/sdc', config: { osdsPerDevice: '2' } }] }],
  });
});

test('a group for every host and disk selects them all', () => {
  expect(
    imported("placement: { host_pattern: '*' }\nspec: { data_devices: { all: true }, filter_logic: AND }"),
  ).toEqual({ useAllNodes: true, useAllDevices: true });
});

test.each([
  ['data_devices: { all: true, limit: 2 }', 'data_devices.limit: Spirula has no equivalent'],
  ['data_devices: { rotational: 1 }\ndb_devices: { rotational: 0 }', 'A metadata device is named'],
  ['data_devices: { rotational: 1 }\nfilter_logic: OR', 'Only AND'],
  ['data_devices: { all: true }\ndata_allocate_fraction: 0.5', 'data_allocate_fraction'],
])('%j is refused, since it would take other disks or lay them out otherwise', (spec, message) => {
  expect(() => imported(`placement: { hosts: [a] }\n${spec}`)).toThrow(message);
});
