import type { OsdOperationStatus } from '@spirula/api';
import { operation } from '@spirula/api/fixtures';
import type { Ceph } from '@spirula/ceph';
import { pool } from '@spirula/ceph/fixtures';
import type { Kube } from '@spirula/kube';
import { expect, test } from 'vitest';
import { pairsFor, sendUpmaps } from '../src/index.ts';

test.each([
  ['makes', undefined],
  ['refuses', ['1.0']],
])('a pg-upmap entry that Ceph %s leaves %j to be sent again', async (answer, pinning) => {
  let status: OsdOperationStatus = {};
  const kube = {
    setStatus: async (_: unknown, __: unknown, fields: object) => void (status = { ...status, ...fields }),
  };
  const ceph = { setPgUpmap: () => (answer === 'makes' ? Promise.resolve() : Promise.reject(new Error('refused'))) };
  const pgUpmaps = [{ pgid: '1.0', osds: [0, 1, 2] }];
  await Promise.allSettled([
    sendUpmaps(kube as unknown as Kube, ceph as unknown as Ceph, operation({}), { kind: 'setPgUpmaps', pgUpmaps }),
  ]);
  expect([status.pinned, status.pinning]).toEqual([['1.0'], pinning]);
});

test('copies are interchangeable, so only the OSDs that differ are exchanged', () => {
  expect(pairsFor([1, 2, 3], [3, 4, 1], pool())).toEqual([[2, 4]]);
});

test('a shard keeps its position, and moves only once its OSD is free', () => {
  const coded = pool({ dataShards: 2 });
  expect(pairsFor([1, 2, 3], [2, 4, 3], coded)).toEqual([
    [2, 4],
    [1, 2],
  ]);
  expect(pairsFor([1, 2, 3], [2, 1, 3], coded)).toEqual([]);
});
