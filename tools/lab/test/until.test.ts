import { expect, onTestFinished, test, vi } from 'vitest';
import { Hopeless, Progress, until } from '../src/until.ts';

/** Waits for a probe that throws these errors in turn, and takes a minute for each. The timeout is two and a half. */
function waitThrough(errors: Error[]): Promise<boolean> {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const probe = (): true => {
    now += 60_000;
    const error = errors.shift();
    if (error) throw error;
    return true;
  };
  return until('the OSDs', probe, { timeoutMs: 150_000, everyMs: 0 });
}

const up = (...counts: number[]): Error[] => counts.map((count) => new Progress(`${count} are up`));

test('a wait outlasts its timeout for as long as things progress', async () => {
  expect(await waitThrough(up(0, 1, 2, 3, 4, 5))).toBe(true);
});

test('going back and forth is no progress', async () => {
  await expect(waitThrough(up(0, 1, 0, 1, 0, 1))).rejects.toThrow('Gave up after 150 s');
});

test('a wait for what can no longer happen fails at once', async () => {
  await expect(waitThrough([new Hopeless('it is Refused')])).rejects.toThrow('Gave up on the OSDs: it is Refused');
});
