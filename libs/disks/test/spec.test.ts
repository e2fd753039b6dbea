import { allErrors, parseQuantity, readSettings } from '@spirula/storage-spec';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { osdResources } from '../src/index.ts';

const all = { useAllNodes: true, useAllDevices: true };
const claim = { spec: { volumeMode: 'Block', resources: { requests: { storage: '10Gi' } } } };
const sets = (set: object): object => ({
  storageClassDeviceSets: [{ name: 's', count: 1, volumeClaimTemplates: [claim], ...set }],
});

test.each<[object, string, RegExp]>([
  [{ metadataDevice: 'sdb' }, 'metadataDevice', /Move it into config/],
  [
    {
      useAllNodes: false,
      nodes: [{ name: 'a', devices: [{ name: 'sda', metadataDevice: 'sdb' }] }],
      useAllDevices: false,
    },
    'nodes[0].devices[0].metadataDevice',
    /Move it into config/,
  ],
  [{ config: { deviceFilter: 'sd' } }, 'config.deviceFilter', /Move it out/],
  [{ config: { encryptDevice: 'true' } }, 'config.encryptDevice', /Did you mean encryptedDevice\?/],
  [{ devicefilter: 'sd' }, 'devicefilter', /Did you mean deviceFilter\?/],
  [{ constructor: 'x' }, 'constructor', /Unknown key/],
  [{ nodes: [{ name: 'a' }] }, 'nodes', /because useAllNodes is true/],
  [{ useAllNodes: false, nodes: [{ name: 'a' }, { jericho: null }] }, 'nodes[1]', /- name: jericho/],
  [{ deviceFilter: 'sd' }, 'useAllDevices', /because spec.storage.deviceFilter is set/],
  [{ useAllNodes: false, nodes: [{ name: '${NODE}' }] }, 'nodes[0].name', /variable that nothing has filled in/],
  [{ directories: [{ path: '/mnt' }] }, 'directories', /under devices/],
  [{ config: { storeType: 'filestore' } }, 'config.storeType', /will use BlueStore/],
  [{ config: { journalSizeMB: '1024' } }, 'config.journalSizeMB', /Use metadataDevice/],
  [{ config: { databaseSizeMB: '100' } }, 'config.databaseSizeMB', /under 1024/],
  [{ config: { osdsPerDevice: '0' } }, 'config.osdsPerDevice', /found 0. Each disk gets 1 OSD/],
  [{ config: { osdsPerDevice: '1.5' } }, 'config.osdsPerDevice', /whole number from 1 up/],
  [{ config: { databaseSizeMB: '10GB' } }, 'config.databaseSizeMB', /found "10GB". Ignored/],
  [{ useAllNodes: false, nodes: ['a', 'a'] }, 'nodes[1]', /only its first entry counts/],
  [{ devices: [{ name: 'sda' }, { name: '' }] }, 'devices[1]', /has no name/],
  [{ deviceFilter: 'all' }, 'deviceFilter', /Set useAllDevices/],
  [{ deviceFilter: '{{ .filter }}' }, 'deviceFilter', /nothing has filled in/],
  [{ fullRatio: 0.9 }, 'fullRatio', /Keep it on the CephCluster/],
])('%j is a warning', (storage, path, message) => {
  const settings = readSettings({ storage: { ...all, ...storage } });
  expect(settings.warnings).toContainEqual({ path: `spec.storage.${path}`, message: expect.stringMatching(message) });
  expect(allErrors(settings)).toEqual([]);
});

test.each<[object, string, RegExp]>([
  [{ deviceFilter: 'sd[' }, 'deviceFilter', /missing closing \]/],
  [{ deviceFilter: '^(?!sda)' }, 'deviceFilter', /Go's syntax/],
  [{ deviceFilter: 'a{1000}'.repeat(100) }, 'deviceFilter', /repeats too much/],
  [{ config: { encryptedDevice: 'ture' } }, 'config.encryptedDevice', /true or false, found "ture"/],
  [{ config: { deviceClass: 'a b' } }, 'config.deviceClass', /letters, digits/],
  [{ devices: { name: 'sda' } }, 'devices', /Expected a list/],
  [{ devices: [{ nmae: 'sda' }] }, 'devices[0]', /has no name/],
  [{ deviceSelector: { rotation: true } }, 'deviceSelector', /Only size, rotational/],
  [{ deviceSelector: { size: '4T:1T' } }, 'deviceSelector.size', /range of sizes/],
  [{ location: 'rack' }, 'location', /such as rack=r1/],
  [sets({ count: undefined }), 'storageClassDeviceSets[0]', /needs a count/],
  [
    sets({ volumeClaimTemplates: [claim, claim] }),
    'storageClassDeviceSets[0].volumeClaimTemplates[1].metadata.name',
    /at most once/,
  ],
  [
    sets({ volumeClaimTemplates: [{ spec: { ...claim.spec, volumeMode: null } }] }),
    'storageClassDeviceSets[0].volumeClaimTemplates[0].spec.volumeMode',
    /Block/,
  ],
  [
    sets({ resources: { limits: { memory: '4G' } } }),
    'storageClassDeviceSets[0].resources.limits.memory',
    /3.7 GiB.*minimumMemoryMiB/,
  ],
])('%j is an error', (storage, path, message) => {
  expect(allErrors(readSettings({ storage: { ...all, ...storage } }))).toContainEqual({
    path: `spec.storage.${path}`,
    message: expect.stringMatching(message),
  });
});

test('what Rook accepts means what it does there', () => {
  const unusable = { osdsPerDevice: '0', databaseSizeMB: '-1' };
  const settings = readSettings({
    storage: {
      config: { osdsPerDevice: '+100', initialWeight: '1e-3' },
      nodes: [{ name: 'a', config: unusable }, { name: 'b', devices: [{ name: 'sda', config: unusable }] }, 'a'],
    },
    placement: { osd: { tolerations: [{ key: 'k', operator: '', value: 'v', tolerationSeconds: -1 }] } },
  });
  const [a, b] = ['a', 'b'].map((name) => settings.storage.nodes.get(name)?.selection);
  expect(allErrors(settings)).toEqual([]);
  expect([a?.config, b?.config, b?.devices?.value[0]?.config]).toEqual([
    { osdsPerDevice: 1, initialWeight: 0.001 },
    { osdsPerDevice: 100, initialWeight: 0.001 },
    {},
  ]);
  expect(settings.placement.osd.tolerations).toMatchObject([{ operator: 'Equal' }]);
});

test("Rook's useAllNodes may be a word of YAML 1.1, as Kubernetes reads it", () => {
  expect(readSettings({}, { rook: { storage: { useAllNodes: 'yes' } } }).rookNodes).toBe('all');
});

test('quoted and bare values, and nulls, mean the same', () => {
  const bare = {
    useAllNodes: true,
    useAllDevices: true,
    config: { osdsPerDevice: 3, encryptedDevice: true, primaryAffinity: 0.5 },
  };
  const quoted = {
    useAllNodes: 'True',
    useAllDevices: 'yes',
    nodes: null,
    deviceFilter: null,
    config: { osdsPerDevice: '3', encryptedDevice: 'true', primaryAffinity: '0.5', deviceClass: null },
  };
  expect(readSettings({ storage: quoted, resources: null, placement: { osd: null } })).toEqual(
    readSettings({ storage: bare }),
  );
});

test('a pattern that would take a backtracking engine for ever is matched', () => {
  const { deviceFilter } = readSettings({ storage: { deviceFilter: '^(a+)+$' } }).storage.selection;
  expect(deviceFilter?.value.test(`${'a'.repeat(5000)}!`)).toBe(false);
});

test('the memory floor is 4096 MiB unless the policy lowers it, and does not apply to prepare Jobs', () => {
  const errors = (memory: string, policy?: object): number =>
    allErrors(
      readSettings({ policy, resources: { osd: { limits: { memory } }, prepareosd: { limits: { memory: '1Gi' } } } }),
    ).length;
  expect([errors('4Gi'), errors('4095Mi'), errors('2Gi', { minimumMemoryMiB: 2048 })]).toEqual([0, 1, 0]);
});

test('resources come from the class, else the node, else the cluster', () => {
  const [cluster, node, ssd] = [
    { limits: { cpu: '1' }, requests: { cpu: '1' } },
    { limits: { cpu: '2' } },
    { requests: { cpu: '3' } },
  ];
  expect(osdResources({ osd: cluster, 'osd-ssd': ssd }, 'ssd', node)).toEqual(ssd);
  expect(osdResources({ osd: cluster, 'osd-ssd': ssd }, 'hdd', node)).toEqual({
    limits: { cpu: '2' },
    requests: { cpu: '1' },
  });
});

test("the Rook cluster gives defaults, and Rook's own labels are kept off the pods", () => {
  const rook = {
    cephVersion: { image: 'ceph' },
    network: { provider: 'host' },
    priorityClassNames: { all: 'high' },
    labels: { osd: { team: 'a', app: 'rook-ceph-osd' }, mon: { b: 'b' } },
  };
  const settings = readSettings({ storage: all, network: {} }, { rook });
  expect(settings).toMatchObject({ image: 'ceph', priorityClassName: 'high', network: { host: false } });
  expect([settings.labels.osd, settings.warnings.map(({ path }) => path)]).toEqual([
    { team: 'a' },
    ['CephCluster.spec.labels.osd.app'],
  ]);
  expect(readSettings({}, { rook: { network: { provider: 'multus' } } }).errors).toMatchObject([
    { path: 'CephCluster.spec.network.selectors' },
  ]);
});

test('no spec makes the reader throw', async () => {
  const keys = fc.constantFrom(
    ...'storage nodes devices config name resources limits memory osd all placement tolerations labels network policy deviceFilter deviceSelector size location useAllNodes storageClassDeviceSets volumeClaimTemplates volumeSources osdsPerDevice initialWeight'.split(
      ' ',
    ),
  );
  const property = fc.property(fc.anything({ key: keys, maxDepth: 4, maxKeys: 8 }), (value) => {
    expect(
      readSettings({ storage: value, resources: value, placement: value, labels: value, network: value }).warnings,
    ).toBeInstanceOf(Array);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ['1.5Gi', 1.5 * 2 ** 30],
  ['4G', 4e9],
  ['500m', 0.5],
  ['1e3', 1000],
  ['2E', 2e18],
  ['4096', 4096],
  ['4GB', undefined],
  ['', undefined],
])('the quantity %s', (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});
