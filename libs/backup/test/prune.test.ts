import { expect, test } from 'vitest';
import type { Backup } from '../src/backup.ts';
import { withClusters } from '../src/catalogue.ts';
import { type Note, spentNotes } from '../src/notes.ts';
import { expired } from '../src/prune.ts';
import { parseRule } from '../src/retention.ts';
import { backupOn, day, noteOn } from './backups.ts';

function expiredIds(backups: Backup[], notes: Note[] = [], deletedRule?: string): string[] {
  const rules = { keep: parseRule('latest1'), keepDeleted: deletedRule ? parseRule(deletedRule) : undefined };
  return expired({ backups: withClusters(backups), notes }, 'here', rules, day(30)).map(({ id }) => id);
}
const three = [backupOn(1), backupOn(2), backupOn(3)];

test("another cluster's backups, and those whose cluster cannot be told, never expire", () => {
  const others = [1, 2].flatMap((on) => [
    backupOn(on, { uid: 'theirs', fsid: 'there' }),
    backupOn(on, { uid: 'untold', fsid: undefined }),
  ]);
  expect(expiredIds([...others, ...three])).toEqual(['db-1', 'db-2']);
});

test('a backup that names no cluster expires once a later one of its claim has named this cluster', () => {
  expect(expiredIds([backupOn(1, { fsid: undefined }), backupOn(2)])).toEqual(['db-1']);
});

test('a damaged backup takes the place of no sound one', () => {
  expect(expiredIds([backupOn(1), backupOn(2), backupOn(3, { damaged: true })])).toEqual(['db-1']);
});

test('a claim loses no backup from a failed drill until one has passed', () => {
  expect(expiredIds(three, [noteOn(3, 'DrillFailed')])).toEqual([]);
  expect(expiredIds(three, [noteOn(2, 'DrillFailed'), noteOn(3, 'DrillPassed')])).toEqual(['db-1', 'db-2']);
});

test("a deleted claim's backups stay, unless they have a rule of their own", () => {
  const deleted = [noteOn(4, 'ClaimDeleted')];
  expect(expiredIds(three, deleted)).toEqual([]);
  expect(expiredIds(three, deleted, 'latest2')).toEqual(['db-1']);
  expect(expiredIds(three, deleted, 'days7')).toEqual(['db-1', 'db-2', 'db-3']);
});

test('a claim that is backed up again no longer counts as deleted', () => {
  expect(expiredIds(three, [noteOn(2, 'ClaimDeleted')], 'days7')).toEqual(['db-1', 'db-2']);
});

test('the last note of each kind stays for as long as its claim has a backup', () => {
  const spent = [noteOn(1, 'DrillPassed'), noteOn(1, 'ClaimDeleted', 'gone')];
  const notes = [...spent, noteOn(2, 'DrillPassed'), noteOn(3, 'DrillFailed')];
  expect(spentNotes({ backups: three, notes })).toEqual(spent);
});

test('a backup that failed its drill takes the place of no sound one, and its note stays with it', () => {
  const backups = [backupOn(1), backupOn(2, { failedDrill: true })];
  expect(expiredIds(backups, [noteOn(4, 'ClaimDeleted')], 'latest1')).toEqual(['db-2']);
  const notes = [{ ...noteOn(2, 'DrillFailed'), snapshot: 'spirula-2' }, noteOn(3, 'DrillFailed')];
  expect(spentNotes({ backups, notes })).toEqual([]);
});
