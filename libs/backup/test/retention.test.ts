import * as fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { type Backup, expired } from '../src/index.ts';
import { defaultRule, parseRule, retained } from '../src/retention.ts';

const dayMs = 86_400_000;
const keep = (rule: string, now: string, times: string[]): string[] => {
  const backups = times.map((text) => ({ text, time: new Date(text) }));
  const kept = retained(backups, parseRule(rule), new Date(now));
  return backups.filter((one) => kept.has(one)).map(({ text }) => text);
};

beforeEach(() => void vi.stubEnv('TZ', 'UTC'));
afterEach(() => void vi.unstubAllEnvs());

test.each(['after each backup', 'once, at the end'])(
  'the default rule keeps 21 daily backups when it is applied %s',
  (when) => {
    let times: string[] = [];
    for (let day = Date.UTC(2025, 0, 1); day <= Date.UTC(2026, 5, 15); day += dayMs) {
      const date = new Date(day).toISOString().slice(0, 10);
      times.push(`${date}T00:42Z`);
      if (when === 'after each backup' || date === '2026-06-15') times = keep(defaultRule, `${date}T00:50Z`, times);
    }
    const firsts = Array.from({ length: 13 }, (_, month) =>
      new Date(Date.UTC(2025, 5 + month)).toISOString().slice(0, 10),
    );
    const days = ['08', '09', '10', '11', '12', '13', '14', '15'].map((day) => `2026-06-${day}`);
    expect(times.map((time) => time.slice(0, 10))).toEqual([...firsts, ...days]);
  },
);

test('a week begins on Monday, and its oldest backup stays', () => {
  const [sunday, monday, tuesday] = ['2026-06-07T12:00Z', '2026-06-08T12:00Z', '2026-06-09T12:00Z'] as const;
  expect(keep('weeks1', '2026-06-15T00:00Z', [sunday, monday, tuesday])).toEqual([monday]);
});

test('days are those of the local calendar, also when the clocks change', () => {
  const times = ['2026-03-28T22:30Z', '2026-03-28T23:30Z', '2026-03-29T21:30Z', '2026-03-29T22:30Z'];
  expect(keep('days3', '2026-03-30T12:00Z', times)).toEqual([times[0], times[2]]);
  vi.stubEnv('TZ', 'Europe/Warsaw');
  expect(keep('days3', '2026-03-30T12:00Z', times)).toEqual([times[0], times[1], times[3]]);
});

test('backups from the future stay, and do not take the place of the latest', () => {
  const times = ['2020-01-01T00:00Z', '2020-01-02T00:00Z', '2031-01-01T00:00Z', '2032-01-01T00:00Z'];
  expect(keep('latest1', '2026-01-01T00:00Z', times)).toEqual(times.slice(1));
});

test('a second application removes nothing more', async () => {
  const times = fc.array(
    fc.integer({ min: 0, max: 900 * 24 }).map((hours) => new Date(Date.UTC(2024, 0, 1, hours)).toISOString()),
  );
  await fc.assert(
    fc.property(times, (all) => {
      const once = keep('latest2,hours5,days3,weeks4,months6,years1', '2026-06-15T00:50Z', all);
      expect(keep('latest2,hours5,days3,weeks4,months6,years1', '2026-06-15T00:50Z', once)).toEqual(once);
    }),
  );
});

test.each([
  ['', 'an empty item'],
  ['latest3,', 'an empty item'],
  ['days0', 'a count of 0'],
  ['days1,days2', 'days twice'],
  ['day7', 'not one of latest'],
  ['7days', 'no category and count'],
])('the rule "%s" is refused', (rule, cause) => {
  expect(() => parseRule(rule)).toThrow(cause);
});

test('each claim has its own latest, and a protected backup never expires', () => {
  const made = (id: string, uid: string, day: number, isProtected = false): Backup =>
    ({
      id,
      uid,
      fsid: 'here',
      claim: 'shop/db',
      time: new Date(Date.UTC(2020, 0, day)),
      protected: isProtected,
    }) as Backup;
  const backups = [
    made('a', 'old', 1, true),
    made('b', 'old', 2),
    made('c', 'old', 3),
    made('d', 'new', 4),
    made('e', 'new', 5),
  ];
  expect(expired({ backups, notes: [] }, 'here', { keep: { latest: 1 } }, new Date()).map(({ id }) => id)).toEqual([
    'b',
    'd',
  ]);
});
