import { expect, onTestFinished, test, vi } from 'vitest';
import { paced } from '../src/pace.ts';

/** How many passes of that length a key gets in 100 s, if it is hinted every so often. */
async function passes(passMs: number, hintEveryMs: number, counts?: () => boolean): Promise<number> {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let count = 0;
  const handler = paced(async () => {
    count++;
    vi.advanceTimersByTime(passMs);
    return 'done';
  }, counts);
  for (const end = Date.now() + 100_000; Date.now() < end; vi.advanceTimersByTime(hintEveryMs))
    await handler(undefined, { kind: 'cluster', namespace: 'ns', name: 'main' });
  return count;
}

test('quick passes never wait', async () => {
  expect(await passes(20, 80)).toBe(1000);
});

test('slow passes that are hinted without pause get a fifth of the time, after their allowance', async () => {
  expect(await passes(500, 1)).toBe(44);
});

test('passes that do not count never wait', async () => {
  expect(await passes(499, 1, () => false)).toBe(200);
});

test('however slow a pass is, the next waits 5 s at most', async () => {
  expect(await passes(20_000, 1)).toBe(4);
});
