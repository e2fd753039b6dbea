import { expect, test } from 'vitest';
import { nextOpening, readSettings } from '../src/index.ts';

function openingAt(time: string, windows: unknown, timeZone = 'UTC'): string | undefined {
  const { policy, errors } = readSettings({ policy: { windows, timeZone } });
  expect(errors).toEqual([]);
  return nextOpening(policy.windows, policy.timeZone, Date.parse(time));
}

// 2 January 2026 is a Friday.
test.each([
  ['2026-01-02T21:59Z', ['Mon-Fri 22:00-06:00'], 'Friday 22:00'],
  ['2026-01-02T22:00Z', ['Mon-Fri 22:00-06:00'], undefined],
  ['2026-01-03T05:59Z', ['Mon-Fri 22:00-06:00'], undefined],
  ['2026-01-03T06:00Z', ['Mon-Fri 22:00-06:00'], 'Monday 22:00'],
  ['2026-01-02T12:00Z', ['Mon 01:00-02:00', 'saturday, Sunday'], 'Saturday 00:00'],
  ['2026-01-05T00:30Z', ['Fri-Sun 23:00 - 1:00'], undefined],
  ['2026-01-02T12:00Z', ['1:00-5:00'], 'Saturday 01:00'],
  ['2026-01-02T12:00Z', [], undefined],
])('at %s, the next opening of %j is %s', (time, windows, opening) => {
  expect(openingAt(time, windows)).toBe(opening);
});

test('a window follows daylight saving time', () => {
  const at = (time: string): string | undefined => openingAt(time, ['22:00-23:00'], 'Europe/Berlin');
  expect([at('2026-01-02T20:30Z'), at('2026-07-03T20:30Z')]).toEqual(['Friday 22:00', undefined]);
});

test.each([
  { windows: ['weekends'] },
  { windows: ['25:00-26:00'] },
  { windows: ['08:00-08:00'] },
  { windows: [''] },
  { windows: 'Sat' },
  { timeZone: 'Berlin' },
])('%j is an error that shows the form', (policy) => {
  expect(readSettings({ policy }).errors).toMatchObject([{ message: expect.stringContaining('such as') }]);
});
