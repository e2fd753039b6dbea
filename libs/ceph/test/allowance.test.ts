import { expect, onTestFinished, test, vi } from 'vitest';
import { Allowance } from '../src/answers.ts';

/** How long each map of this size has to wait, if they take these times and each is asked for as soon as it may be. */
function waits(bytes: number, times: number[]): number[] {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const allowance = new Allowance();
  return times.map((takesMs) => {
    const ms = allowance.waitMs();
    vi.advanceTimersByTime(ms);
    const askedAt = Date.now();
    vi.advanceTimersByTime(takesMs);
    allowance.spend(bytes, askedAt);
    return ms;
  });
}

test('after a burst, a monitor rests for as long as a large map has taken it', () => {
  expect(waits(7_200_000, [4000, 4000, 4000, 4000])).toEqual([0, 0, 3000, 4000]);
  expect(waits(7_200_000, Array<number>(30).fill(250)).slice(19, 23)).toEqual([0, 0, 250, 250]);
});

test('the map of a small cluster never waits, and neither does one that follows an election', () => {
  expect(waits(10_000, [4000, 4000, 4000, 4000])).toEqual([0, 0, 0, 0]);
  expect(waits(7_200_000, [60_000, 250])).toEqual([0, 0]);
});
