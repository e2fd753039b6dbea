import { expect, test } from 'vitest';
import { startTimeIn } from '../src/proc.ts';

test.each([
  ['S', 11, '4242'],
  ['Z', 3, '4242'],
  ['Z', 1, undefined],
])('a process in the state %s with %i threads has the start time %s', (state, threads, startTime) => {
  const stat = `7 (a) name) ${state} 1 7 7 0 -1 4194560 90 0 0 0 5 1 0 0 20 0 ${threads} 0 4242 0 0`;
  expect(startTimeIn(stat)).toBe(startTime);
});
