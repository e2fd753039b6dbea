import type { Key, Route } from '@spirula/bus';
import { expect, test } from 'vitest';
import { trackFor } from '../src/routing.ts';

const keys = Array.from({ length: 2000 }, (_, index): Key => ({
  kind: 'operation',
  namespace: 'a',
  name: `n${index}`,
}));
const at = (minute: number): string => `2026-01-01T00:0${minute}:00Z`;
const route = (...percents: number[]): Route => ({
  canary: 'uid',
  shadow: false,
  weights: percents.map((percent, index) => ({ percent, since: at(2 * index + 1) })),
});
const share = (of: Route | undefined, madeAt?: string): Key[] =>
  keys.filter((key) => trackFor(of, key, madeAt) === 'canary');

test('a canary gets its share of the keys, and keeps them as the share grows', () => {
  expect(share(route(10)).length / keys.length).toBeCloseTo(0.1, 1);
  expect(share(route(10, 50)).length / keys.length).toBeCloseTo(0.5, 1);
  expect(share(route(10, 50))).toEqual(expect.arrayContaining(share(route(10))));
  expect(share(route(10, 50, 100))).toEqual(keys);
});

test('an operation stays on the track that it began on', () => {
  expect(share(route(10, 50, 100), at(0))).toEqual([]);
  expect(share(route(10, 50, 100), at(2))).toEqual(share(route(10)));
});

test('stable has everything beside a shadow or with no route', () => {
  expect(share(undefined)).toEqual([]);
  expect(share({ ...route(100), shadow: true })).toEqual([]);
});
