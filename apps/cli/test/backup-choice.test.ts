import type { Backup } from '@spirula/backup';
import { expect, test } from 'vitest';
import { chooseBackup, clusterToPrune } from '../src/backups/choose.ts';

const backupOf = (id: string, fsid: string | undefined, more: Partial<Backup> = {}): Backup =>
  ({ id, fsid, claim: 'shop/db', uid: fsid, clusterId: 'rook-ceph', time: new Date(0), ...more }) as Backup;
const chosen = (backups: Backup[], fsid?: string): string =>
  chooseBackup(backups, { which: 'shop/db', before: Infinity, here: 'here', fsid }).id;
const [ours, theirs, untold] = [backupOf('a', 'here'), backupOf('b', 'there'), backupOf('c', undefined)];

test("a claim's name means this cluster's claim, though another's backup is newer", () => {
  expect(chosen([ours, theirs, untold])).toBe('a');
  expect(chosen([ours, theirs, untold], 'the')).toBe('b');
});

test('a cluster that was built anew gets the backups of the only other one, and else must choose', () => {
  expect([chosen([theirs]), chosen([untold])]).toEqual(['b', 'c']);
  expect(() => chosen([theirs, backupOf('d', 'third')])).toThrow('Choose with --fsid');
  expect(() => chosen([theirs, backupOf('d', 'here', { claim: 'shop/web' })])).toThrow('Choose with --fsid');
});

test('a damaged backup is refused, and no older one is taken in its place', () => {
  expect(() => chosen([ours, backupOf('d', 'here', { damaged: true })])).toThrow('cannot be restored');
});

test('a prune must be told its cluster if the backups could be of several', () => {
  expect([clusterToPrune([ours], undefined), clusterToPrune([untold], undefined)]).toEqual(['here', undefined]);
  for (const other of [theirs, untold]) expect(() => clusterToPrune([ours, other], undefined)).toThrow('--fsid');
  expect(() => clusterToPrune([ours], 'there')).toThrow('does not name one cluster');
});

test('a backup that failed its drill is restored only by its id', () => {
  const backups = [ours, backupOf('d', 'here', { failedDrill: true })];
  expect(() => chosen(backups)).toThrow('failed its drill');
  expect(chooseBackup(backups, { which: 'd', before: Infinity, here: 'here' }).id).toBe('d');
});
