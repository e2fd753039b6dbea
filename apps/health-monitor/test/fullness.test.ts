import { expect, test } from 'vitest';
import { newFullness } from '../src/health/fullness.ts';

const byId = <T>(...values: T[]): Map<number, T> => new Map(values.entries());
const usage = (...percents: number[]): Parameters<typeof newFullness>[1] =>
  byId(...percents.map((used) => ({ used, total: 100 })));

test('a cluster at rest causes no write', () => {
  expect(newFullness(byId(40, 50), usage(41, 49))).toBeUndefined();
  expect(newFullness(byId(), usage(1))).toBeUndefined();
});

test('when one OSD has moved by two points, all are recorded', () => {
  expect(newFullness(byId(40, 50), usage(41, 48))).toEqual(byId(41, 48));
});
