import { metadata } from '@spirula/api/fixtures';
import { imageSpec } from '@spirula/ceph';
import { CsiImages, CsiSource, isRbd } from '../src/csi.ts';
import { type Kube, KubeError } from '@spirula/kube';
import { expect, test } from 'vitest';

const uuid = '0b0e3b52-6a5c-4b0e-9d55-2f6f1c0a7e11';
const image = `csi-vol-${uuid}`;
const fsid = 'c0ffee00-0000-4000-8000-000000000001';

const made = (clusterID: string, attributes: object = {}): object => ({
  volumeHandle: `0001-${clusterID.length.toString(16).padStart(4, '0')}-${clusterID}-0000000000000002-${uuid}`,
  volumeAttributes: { clusterID, pool: 'rbd', imageName: image, ...attributes },
});
const byHand = (clusterID: string, more: object = {}): object => ({
  volumeHandle: 'db',
  volumeAttributes: { clusterID, pool: 'rbd', staticVolume: 'true' },
  ...more,
});
const plain = { driver: 'rbd.csi.ceph.com', nodeStageSecretRef: { namespace: 'csi' } };

const configs: Record<string, Record<string, string>> = {
  'operator/rook-ceph-csi-config': {
    'csi-cluster-config-json': JSON.stringify([
      { clusterID: 'digest', monitors: ['192.0.2.1:6789'], rbd: { radosNamespace: 'team' } },
    ]),
  },
  'operator/ceph-csi-config': { 'config.json': '{ broken' },
  'csi/ceph-csi-config': {
    'config.json': JSON.stringify([
      { clusterID: 'prod', monitors: ['[2001:db8::1]:3300'], radosNamespace: 'old' },
      { clusterID: 'mirror', monitors: ['198.51.100.1:6789'] },
      { clusterID: 'named', monitors: ['mon.example.org:6789'] },
      { clusterID: fsid, monitors: ['mon.example.org:6789'] },
    ]),
  },
};

const get = (_: unknown, namespace: string, name: string): Promise<unknown> => {
  const data = configs[`${namespace}/${name}`];
  if (namespace === 'closed') return Promise.reject(new KubeError(403, 'forbidden'));
  if (namespace === 'failing') return Promise.reject(new KubeError(500, 'etcd is away'));
  return Promise.resolve(data && { metadata: metadata(name), data });
};

async function locate(source: object): Promise<string> {
  const images = new CsiImages({ get } as Pick<Kube, 'get'>, {
    namespace: 'rook',
    monHost: '[v2:192.0.2.1:3300,v1:192.0.2.1:6789],[v2:[2001:db8::1]:3300]',
    fsid: () => Promise.resolve(fsid),
    hasImage: ({ pool }) => Promise.resolve(pool === 'rbd'),
  });
  const found = await images.locate(CsiSource.parse({ driver: 'operator.rbd.csi.ceph.com', ...source }));
  return found.in === 'thisCluster' ? imageSpec(found.image) : found.in;
}

test.each<[string, object, string]>([
  ["Rook's own clusterID", made('rook'), `rbd/${image}`],
  ['the fsid', made(fsid), `rbd/${image}`],
  ["one of Rook's RADOS namespaces", made('digest', { radosNamespace: 'team' }), `rbd/team/${image}`],
  ['a static volume there, which does not name it', byHand('digest'), 'rbd/team/db'],
  ['plain Ceph-CSI', byHand('prod', plain), 'rbd/old/db'],
  ['its monitors by name, and the fsid', byHand(fsid, plain), 'rbd/db'],
  ['its monitors by name, and an image that is here', { ...made('named'), ...plain }, `rbd/${image}`],
  ['no configuration, and an image that is here', made('any', { radosNamespace: 'a' }), `rbd/a/${image}`],
  ['one that may not be read', { ...made('any'), driver: 'closed.rbd.csi.ceph.com' }, `rbd/${image}`],
  ['an image that is not here', made('any', { pool: 'ssd' }), 'anotherCluster'],
  ['other monitors, though the image is mirrored here', { ...made('mirror'), ...plain }, 'anotherCluster'],
  ['a static image that may only have a namesake here', byHand('named', plain), 'unknown'],
  ['a static image whose RADOS namespace nothing gives', byHand(fsid), 'unknown'],
  ['no imageName', { ...made('rook'), volumeAttributes: { clusterID: 'rook', pool: 'rbd' } }, `rbd/${image}`],
  ['no pool', { ...made('rook'), volumeAttributes: { clusterID: 'rook' } }, 'unknown'],
])('a volume with %s', async (_, source, place) => expect(await locate(source)).toBe(place));

test('no answer about the configuration is not its absence', () =>
  expect(locate({ ...made('any'), driver: 'failing.rbd.csi.ceph.com' })).rejects.toThrow('etcd is away'));

test.each([
  ['rook.rbd.csi.ceph.com', {}, true],
  ['block.example.org', { clusterID: 'a', journalPool: 'rbd' }, true],
  ['rook.cephfs.csi.ceph.com', { clusterID: 'a', pool: 'data' }, false],
  ['ebs.example.org', {}, false],
])('whether %s is RBD', (driver, volumeAttributes, answer) =>
  expect(isRbd(CsiSource.parse({ driver, volumeAttributes }))).toBe(answer),
);
