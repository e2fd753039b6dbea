import { expect, test } from 'vitest';
import { casesOf, failureWithout, guards, limitMs } from '../src/guards.ts';
import { marks } from '../src/mutations.ts';
import { describeFailure, search } from '../src/search.ts';

const slow = { timeout: 600_000 };

test('each guard that the product marks has a mutation, and each mutation has its mark', () => {
  expect(new Set(marks().map(({ name }) => name))).toEqual(new Set(Object.keys(guards)));
});

test('with every guard in place, none of their runs goes wrong', slow, async () => {
  const cases = Object.values(guards).flatMap(casesOf);
  const { runs, failures } = await search({ cases, limitMs }, 1);
  expect(failures.map(describeFailure)).toEqual([]);
  expect(runs).toBe(cases.length);
});

test.for(Object.entries(guards))('a run goes wrong without the guard "%s"', slow, async ([name, { violation }]) => {
  expect((await failureWithout(name))?.violation.split(':')[0]).toBe(violation);
});
