import { expect, test } from 'vitest';
import { digestOfLayers, isAsSaved, type Layer } from '../src/chain.ts';
import { backupOn, day } from './backups.ts';

const layer = (size: number, digest: string): Layer => ({ size, digest, mtime: day(1) });
const [whole, changes] = [layer(90, 'whole'), layer(10, 'changes')];
const backup = backupOn(2, { layers: 2, bytes: 100, linked: digestOfLayers([whole]) });

test.each([
  ['as they were saved', [whole, changes], true],
  ['with the first cut short', [layer(80, 'cut'), changes], false],
  ['with the last cut short', [whole, layer(5, 'cut')], false],
  ['with other data of the same size in the first', [layer(90, 'other'), changes], false],
  ['with one missing', [layer(100, 'whole')], false],
])('layers %s', (_, layers, isSound) => {
  expect(isAsSaved(backup, layers)).toBe(isSound);
});
