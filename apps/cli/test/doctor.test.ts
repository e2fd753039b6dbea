import { record } from '@spirula/api/fixtures';
import { readSettings } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { checkRook, type Coexistence } from '../src/doctor/rook-settings.ts';

function resultsFor(rook: Record<string, unknown>, change: Partial<Coexistence> = {}): string[] {
  const facts = {
    rook,
    settings: readSettings({}, { rook }),
    hosts: [],
    own: [record()],
    rookIds: [],
    versions: ['20.2.4'],
    namespace: 'rook-ceph',
    ...change,
  };
  return checkRook(facts).map(({ result, name }) => `${result} ${name}`);
}

test.each<[Record<string, unknown>, Partial<Coexistence>, string]>([
  [{ storage: { nodes: [{ name: 'n2' }] }, cleanupPolicy: { confirmation: '' } }, {}, 'ok rook'],
  [{ storage: { useAllNodes: true } }, {}, 'problem storage.useAllNodes'],
  [{ storage: { useAllNodes: true } }, { own: [] }, 'warning storage.useAllNodes'],
  [{ storage: { nodes: [{ name: 'n1' }] } }, {}, 'problem storage.nodes'],
  [
    { storage: { storageClassDeviceSets: [{ name: 's' }] } },
    { own: [record({ deviceSet: 's' })] },
    'problem storage.storageClassDeviceSets',
  ],
  [{}, { rookIds: [3] }, 'problem deployments'],
  [{ removeOSDsIfOutAndSafeToRemove: true }, {}, 'ok rook'],
  [{ cleanupPolicy: { confirmation: 'yes-really-destroy-data' } }, {}, 'problem cleanupPolicy.confirmation'],
  [{}, { versions: ['19.2.5'] }, 'warning security.cephx.daemon.keyType'],
  [{}, { versions: ['19.2.6'] }, 'ok rook'],
  [{ security: { cephx: { daemon: { keyType: 'aes' } } } }, { versions: ['20.2.3'] }, 'ok rook'],
])('%j with %j: %s', (rook, change, result) => {
  expect(resultsFor(rook, change)).toEqual([result]);
});
