import type { OsdOperationStatus } from '@spirula/api';
import { operation } from '@spirula/api/fixtures';
import type { Ceph, OsdMap } from '@spirula/ceph';
import { cephOsd, osdMap, pg, type PgChange, pool } from '@spirula/ceph/fixtures';
import type { Kube } from '@spirula/kube';
import { expect, test } from 'vitest';
import { movingPgs, pairsFor, parkedWeight, sendUpmaps } from '../src/index.ts';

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

const backfilling = { state: 'active+remapped+backfilling', up: [0, 1, 3] };
const pin = { pgUpmaps: new Map([['1.0', [0, 1, 3]]]) };

test.each<[string, PgChange, OsdOperationStatus, Partial<OsdMap>, boolean]>([
  ['has arrived', {}, { unpinned: ['1.0'] }, {}, false],
  ['the balancer is moving', backfilling, {}, { redirects: new Map([['1.0', [[2, 3]]]]) }, false],
  ['lacks a copy', { state: 'active+recovering+degraded' }, {}, {}, true],
  ['the operation has unpinned', backfilling, { unpinned: ['1.0'] }, {}, true],
  ['it has unpinned without a record of that', backfilling, { pinned: ['1.0'] }, {}, true],
  ['it has unpinned, with no report since', { reported_epoch: 10 }, { unpinned: ['1.0'] }, {}, true],
  ['it has sent elsewhere, with no report since', {}, { pinned: ['1.0'] }, pin, true],
  ['another operation has sent elsewhere', backfilling, {}, pin, true],
  ['is leaving an OSD that is out', backfilling, {}, { osds: [cephOsd({ id: 2, in: false })] }, true],
  ['is leaving an OSD that is parked', backfilling, {}, { osds: [cephOsd({ id: 2, reweight: parkedWeight })] }, true],
])('a pace, and a PG that %s', (_, change, status, more, counts) => {
  const map = osdMap({ osds: [0, 1, 2, 3].map((id) => cephOsd({ id })), pools: [pool()], ...more });
  expect(movingPgs(status, { map }, [pg(change)], status.unpinned ?? [])).toHaveLength(counts ? 1 : 0);
});
