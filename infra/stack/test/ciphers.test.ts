import { dig } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { operator } from '../src/library.ts';
import { clusterWith, objectsOf, threeNodes } from './helpers.ts';

/** The type of Ceph-CSI's keys in the rendered CephCluster. */
function csiKeyType(rook: Parameters<typeof operator>[0] | undefined, image: string, cephx?: object): unknown {
  const cluster = clusterWith('home', threeNodes, { image, rook: cephx ? { security: { cephx } } : {} });
  const objects = objectsOf(rook ? [operator(rook), cluster] : [cluster]);
  const found = objects.find(({ kind }) => kind === 'CephCluster');
  return dig(found, 'spec', 'security', 'cephx', 'csi', 'keyType');
}

const chart = (version: string): { helm: { version: string } } => ({ helm: { version } });

test.each([
  [chart('v1.20.0'), 'ceph:v20.2.4'],
  [chart('1.19.8'), 'registry:5000/ceph:v19.2.6-20260801'],
  [{ ...chart('v1.20.6'), image: `rook:v1.20.4@sha256:${'0'.repeat(64)}` }, 'ceph:v20.2.4'],
  [chart('v1.18.11'), 'ceph:v20.2.5'],
])('the operator %j is refused with %s', (rook, image) => {
  expect(() => csiKeyType(rook, image)).toThrow(/refuse the keys that Rook v1\.\d+\.\d+ makes/);
});

test.each([
  [chart('v1.20.5'), 'ceph:v20.2.4', undefined, 'aes'],
  [chart('v1.19.9'), 'ceph:v19', undefined, 'aes'],
  [undefined, 'ceph:v20.2.4', undefined, 'aes'],
  [chart('v1.20.0'), 'ceph:v20.2.3', undefined, undefined],
  [chart('v1.20.6'), 'ceph:v20.2.4', { csi: { keyType: 'aes256k' } }, 'aes256k'],
  [chart('v1.20.6'), 'ceph:v20.2.4', { allowedCiphers: ['aes256k'] }, undefined],
  [chart('v1.20.6'), 'ceph:v20.2.4', { csi: { keyRotationPolicy: 'KeyGeneration' } }, undefined],
])("under %j, with %s and %j, Ceph-CSI's key type is %s", (rook, image, cephx, type) => {
  expect(csiKeyType(rook, image, cephx)).toBe(type);
});
