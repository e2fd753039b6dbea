import { expect, test } from 'vitest';
import { type Candidate, chooseDrills } from '../src/drill.ts';
import { histories, type Note } from '../src/notes.ts';
import { backupOn, noteOn } from './backups.ts';

function candidates(bytesByClaim: Record<string, number>, notes: Note[]): Candidate[] {
  const historyOf = histories({ backups: [], notes });
  return Object.entries(bytesByClaim).map(([uid, bytes]) => {
    const backup = backupOn(9, { uid, bytes });
    const volume = { ...backup, image: { pool: 'block', namespace: '', name: uid }, bound: true };
    return { volume, backup, history: historyOf(uid) };
  });
}
const uids = (some: Candidate[]): string[] => some.map(({ volume }) => volume.uid);
const room = new Map([['block', 1000]]);

test('each claim has its turn before any has a second', () => {
  const notes: Note[] = [];
  for (const night of [1, 2, 3, 4, 5]) {
    const { chosen } = chooseDrills(candidates({ a: 1, b: 1, c: 1 }, notes), 1, room);
    notes.push(...uids(chosen).map((uid) => noteOn(night, 'DrillPassed', uid)));
  }
  expect(notes.map(({ uid }) => uid)).toEqual(['a', 'b', 'c', 'a', 'b']);
});

test('a failed drill is tried again, and takes the turn of no other claim', () => {
  const { chosen } = chooseDrills(candidates({ a: 1, b: 1, c: 1 }, [noteOn(8, 'DrillFailed', 'c')]), 1, room);
  expect(uids(chosen)).toEqual(['c', 'a']);
});

test('a drill never takes more than half of what is free in the pool', () => {
  const { chosen, tooLarge } = chooseDrills(candidates({ large: 501, small: 500 }, []), 2, room);
  expect([uids(chosen), uids(tooLarge)]).toEqual([['small'], ['large']]);
});
