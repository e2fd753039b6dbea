import { expect, onTestFinished, test, vi } from 'vitest';
import { Allowance } from '../src/answers.ts';

/** How long each of so many maps of this size has to wait, if each is asked for as soon as it may be. */
function waits(bytes: number, count: number): number[] {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const allowance = new Allowance();
  return Array.from({ length: count }, () => {
    const ms = allowance.waitMs();
    vi.advanceTimersByTime(ms);
    allowance.spend(bytes);
    return ms;
  });
}

test('the maps of 10,000 OSDs come at one in four seconds after a burst, and those of a small cluster at once', () => {
  expect(waits(7_200_000, 8)).toEqual([0, 0, 0, 0, 0, 0, 4000, 4000]);
  expect(new Set(waits(10_000, 1000))).toEqual(new Set([0]));
});
