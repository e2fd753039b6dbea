import type { Host } from '@spirula/disks';
import { describe, expect, test } from 'vitest';
import { backup, erasureCodedPool, realm, replicatedPool, route, spirula, zone, zoneGroup } from '../src/library.ts';
import { clusterWith, threeNodes, verdictOn } from './helpers.ts';

const home = clusterWith('home');
const pool = replicatedPool(home, { name: 'block' });
const host = (name: string, labels = {}): Host => ({ name, labels, ready: true, cordoned: false, taints: [] });
const everywhere = { useAllNodes: true, useAllDevices: true };

describe('failure domains', () => {
  const racks = (...names: string[]): object => ({
    ...threeNodes,
    nodes: names.map((rack, index) => ({ name: `n${index}`, location: `rack=${rack}` })),
  });
  const fast = { name: 'c', devices: [{ name: 'sdb', config: { deviceClass: 'fast' } }] };
  const set = (count: number): object => ({
    storageClassDeviceSets: [
      {
        name: 's',
        count,
        portable: true,
        volumeClaimTemplates: [{ spec: { resources: { requests: { storage: '1Ti' } }, volumeMode: 'Block' } }],
      },
    ],
  });

  test.each<[string, object, object, RegExp]>([
    ['three hosts', threeNodes, {}, /^$/],
    ['too few hosts', threeNodes, { size: 4 }, /^error.*needs 4 .* host, and home has 3\./],
    ['two copies on each host', threeNodes, { size: 6, replicasPerFailureDomain: 2 }, /^$/],
    ['too few OSDs', threeNodes, { size: 4, failureDomain: 'osd' }, /^error.*has 3\./],
    [
      'several OSDs on a disk',
      { ...threeNodes, config: { osdsPerDevice: '2' } },
      { size: 4, failureDomain: 'osd' },
      /^$/,
    ],
    ['three racks', racks('x', 'y', 'z'), { failureDomain: 'rack' }, /^$/],
    ['two racks', racks('x', 'y', 'y', 'x'), { failureDomain: 'rack' }, /^error.*has 2\./],
    ['racks from labels', threeNodes, { failureDomain: 'rack' }, /^warning.*failureDomains\.rack/],
    ['more racks than hosts', threeNodes, { failureDomain: 'rack', size: 4 }, /^error.*at most 3/],
    [
      'a class on one host',
      { ...threeNodes, nodes: [{ name: 'a' }, { name: 'b' }, fast] },
      { deviceClass: 'fast' },
      /^error.*fast disks.*has 1\./,
    ],
    ['another root', threeNodes, { crushRoot: 'cold' }, /^error.*under cold.*has 0\./],
    ['claims', set(2), {}, /^error.*has 2\./],
    ['all nodes', everywhere, {}, /^warning.*failureDomains\.host/],
  ])('%s', (_, storage, fields, verdict) => {
    expect(verdictOn([clusterWith('home', storage), { ...pool, ...fields }])).toMatch(verdict);
  });

  test('every shard counts, in a block pool and in a zone', () => {
    const group = zoneGroup(realm(home, { name: 'r' }), { name: 'g' });
    const wide = { dataChunks: 2, codingChunks: 2 };
    const parts = [
      home,
      realm(home, { name: 'r' }),
      group,
      zone(group, { name: 'z', dataPool: wide }),
      erasureCodedPool(home, { name: 'e', ...wide }),
    ];
    expect(verdictOn(parts)).toMatch(/Zone home\/z: dataPool: It needs 4.*\nErasureCodedPool home\/e: It needs 4/);
  });

  test('what the spec does not show is taken from a statement, or from the nodes', () => {
    expect(verdictOn([clusterWith('home', everywhere, { failureDomains: { host: 2 } }), pool])).toMatch(
      /^error.*has 2\./,
    );
    expect(verdictOn([clusterWith('home', everywhere), pool], [host('a'), host('b')])).toMatch(/^error.*has 2\./);
    const inZones = (...zones: string[]): Host[] =>
      zones.map((name, index) => host('abc'.charAt(index), { 'topology.kubernetes.io/zone': name }));
    expect(verdictOn([home, { ...pool, failureDomain: 'zone' }], inZones('x', 'y', 'z'))).toBe('');
    expect(verdictOn([home, { ...pool, failureDomain: 'zone' }], inZones('x', 'y', 'y'))).toMatch(/^error.*has 2\./);
  });
});

describe('two clusters', () => {
  const on = (selection: object, name = 'a'): object => ({ nodes: [{ name, ...selection }] });
  const disk = (name: string): object => ({ devices: [{ name }] });

  test.each<[string, object, object, RegExp]>([
    ['one disk, spelt two ways', on(disk('sdb')), on(disk('/dev/sdb')), /^error.*one also takes \/dev\/sdb on a/],
    ['other disks', on(disk('sdb')), on(disk('sdc')), /^$/],
    ['other nodes', on(disk('sdb')), on(disk('sdb'), 'b'), /^$/],
    ['a metadata device', on(disk('sdb')), on({ ...disk('sdc'), config: { metadataDevice: 'sdb' } }), /^error.*sdb/],
    ['a filter and a list', on({ deviceFilter: '^sd[b-d]' }), on(disk('sdd')), /^error.*sdd/],
    ['filters that overlap', on({ deviceFilter: '^sd[b-d]$' }), on({ deviceFilter: '^sd[d-f]$' }), /^error.*sdd/],
    ['filters that do not', on({ deviceFilter: '^sd' }), on({ deviceFilter: '^nvme' }), /^$/],
    ['one path filter', on({ devicePathFilter: 'by-id/ata' }), on({ devicePathFilter: 'by-id/ata' }), /^error/],
    ['everything', everywhere, on(disk('/dev/disk/by-id/x')), /^error.*by-id\/x on a/],
    ['a link and a name', on(disk('sdb')), on(disk('/dev/disk/by-id/x')), /^warning.*may take the same disks/],
    [
      'disks of two kinds',
      on({ deviceSelector: { rotational: true } }),
      on({ deviceSelector: { rotational: false } }),
      /^$/,
    ],
  ])('%s', (_, one, other, verdict) => {
    expect(verdictOn([clusterWith('one', one), clusterWith('other', other)])).toMatch(verdict);
  });

  test.each([
    [{ dataDirHostPath: '/var/lib/rook-home/' }, /dataDirHostPath: It overlaps/],
    [{ dataDirHostPath: '/var/lib/rook-home/inner' }, /dataDirHostPath: It overlaps/],
    [{ dataDirHostPath: '/var/lib/rook-home2' }, /^$/],
    [{ namespace: 'home' }, /namespace: home is also in home/],
  ])('%j', (fields, verdict) => {
    expect(verdictOn([home, clusterWith('other', on(disk('sdz')), fields)])).toMatch(verdict);
  });
});

const nightly = backup([pool], { repository: 's3:https://host/bucket', secretName: 'keys', image: 'spirula:1' });
const edge = { hosts: ['a.example.com'], ingressClass: 'any', tls: { secretName: 'tls' } };

test.each<[unknown[], RegExp]>([
  [[{ ...pool, cluster: 'hme' }], /no Cluster hme\. Did you mean home\?/],
  [[nightly], /pools: There is no ReplicatedPool or ErasureCodedPool block in home/],
  [[zoneGroup(realm(home, { name: 'r' }), { name: 'g' })], /realm: There is no Realm r/],
  [[{ ...route(home, edge), store: 's3' }], /no ObjectStore s3/],
  [[pool, pool], /2 times/],
  [[pool, { ...nightly, image: undefined }], /Name Spirula's image/],
  [[pool, { ...nightly, pools: [] }], /Name each pool/],
  [[pool, { ...nightly, keep: 'days0' }], /count of 0/],
  [[{ ...pool, sise: 2 }], /Unknown key sise\. Did you mean size\?/],
  [[{ ...pool, size: 1 }], /one copy/],
  [[{ kind: 'Clustr' }], /Did you mean Cluster\?/],
  [[route(home, { ...edge, tls: undefined })], /Set tls\.secretName/],
  [[spirula({ values: { nats: { replicas: 2 as 1 } } })], /values\.nats\.replicas/],
  [[clusterWith('b', {}, { rook: { cleanupPolicy: { confirmation: 'yes-really-destroy-data' } } })], /Rook would wipe/],
  [[clusterWith('b', {}, { rook: { storage: { useAllNodes: true } } })], /osds\.storage\.useAllNodes/],
  [[clusterWith('b', { useAllNodes: true, deviceFilter: '(' })], /osds\.storage\.deviceFilter: Not a usable/],
])('a mistake is named: %#', (parts, cause) => {
  expect(verdictOn([home, parts])).toMatch(new RegExp(`^error.*${cause.source}`, 's'));
});

test('a long list that is no stack gets a short answer', () => {
  expect(verdictOn(Array.from({ length: 1000 }, () => ({}))).split('\n')).toHaveLength(100);
});

test.each([
  { ...nightly, password: 'hunter2' },
  { ...nightly, repository: 's3:https://key:hunter2@host/bucket' },
  spirula({ values: { serviceDefaults: { env: [{ name: 'AWS_SECRET_ACCESS_KEY', value: 'hunter2' }] } } }),
  spirula({ values: { nats: { url: 'nats://user:hunter2@nats' } } }),
  spirula({ values: { nats: { url: 'nats://user:a/hunter2@nats' } } }),
  spirula({ values: { global: { arguments: '--password=hunter2' } } }),
  clusterWith('b', {}, { rook: { cephConfig: { global: { rgw_keystone_admin_password: 'hunter2' } } } }),
  clusterWith('b', {}, { rook: { annotations: { all: { note: `AQ${'hunter2'.padEnd(36, 'A')}==` } } } }),
])('an inline secret is refused, and not repeated: %#', (part) => {
  const verdict = verdictOn([home, pool, part]);
  expect(verdict).toMatch(/^error.*written inline/);
  expect(verdict).not.toContain('hunter2');
});

test('the name of a Secret is no secret', () => {
  const env = [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'a', key: 'password' } } }];
  expect(
    verdictOn([home, pool, nightly, spirula({ values: { audit: { keySecret: 'k' }, serviceDefaults: { env } } })]),
  ).toBe('');
});
