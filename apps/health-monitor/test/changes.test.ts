import type { CephOsd } from '@spirula/ceph';
import { cephOsd } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { changedIds, changesBetween } from '../src/changes.ts';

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
