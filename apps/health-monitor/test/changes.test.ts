import type { CephOsd, OsdMap } from '@spirula/ceph';
import { cephOsd, osdMap, pool } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { changedIds, changesBetween, differBeyondPgs } from '../src/changes.ts';

const osd = (id: number, more: Partial<CephOsd> = {}): CephOsd => cephOsd({ id, uuid: `u${id}`, ...more });
const before = [osd(0), osd(1), osd(2), osd(3)];
const after = [osd(0), osd(1, { up: false }), osd(2, { uuid: 'new' })];

test('an id with a new uuid is a new OSD coming up', () => {
  expect(changesBetween(before, after).map((change) => `${change.osd.uuid} ${change.reason}`)).toEqual([
    'u1 Down',
    'new Up',
    'new In',
  ]);
});

test('a purged OSD counts as changed', () => {
  expect([...changedIds(before, after)]).toEqual([1, 2, 3]);
});

test.each<[string, Partial<OsdMap>, boolean]>([
  ['nothing else', {}, false],
  ["a move of the balancer's", { redirects: new Map([['1.0', [[2, 3]]]]) }, false],
  ['a pinned PG', { pgUpmaps: new Map([['1.0', [0, 1, 3]]]) }, false],
  ['an OSD that has gone down', { osds: before.with(1, osd(1, { up: false })) }, true],
  ['a flag', { flags: ['noout'] }, true],
  ['a new pool', { pools: [pool()] }, true],
  ['another CRUSH map', { crushVersion: 2 }, true],
])('a new epoch with %s', (_, change, isNews) => {
  const next = osdMap({ epoch: 12, osds: structuredClone(before), ...change });
  expect(differBeyondPgs(osdMap({ osds: before }), next)).toBe(isNews);
});
