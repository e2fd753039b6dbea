import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { type Age, Answers } from '../src/answers.ts';
import { Ceph } from '../src/index.ts';
import { osdDump } from './fixtures.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Returns a function that asks a question. Its answer is how many Ceph has been sent, in a reply of this size. */
function counting(bytes: number): (age: Age, osd?: number) => Promise<number> {
  let sent = 0;
  const answers = new Answers({ send: async () => String(++sent).padEnd(bytes) });
  const schema = z.number();
  return (age, osd = 0) => answers.poll('mgr', schema, { prefix: 'pg ls-by-osd', osd }, age);
}

test.each<[number, number, Age, 'reused' | 'asked for again']>([
  [128_000, 0, 'recent', 'asked for again'],
  [228_000, 999, 'recent', 'reused'],
  [228_000, 1000, 'recent', 'asked for again'],
  [1_128_000, 9999, 'recent', 'reused'],
  [1_128_000, 10_000, 'recent', 'asked for again'],
  [1_128_000, 0, 'now', 'asked for again'],
])('a reply of %i bytes, wanted %i ms later as of %s, is %s', async (bytes, laterMs, age, outcome) => {
  const ask = counting(bytes);
  await ask('recent');
  vi.advanceTimersByTime(laterMs);
  expect(await ask(age)).toBe(outcome === 'reused' ? 1 : 2);
});

test('a recent answer is never older than the last one given, nor that of another question', async () => {
  const ask = counting(1_128_000);
  expect([await ask('recent'), await ask('now'), await ask('recent'), await ask('recent', 1)]).toEqual([1, 2, 2, 3]);
});

test.each<[string, number, object, number, Age, number]>([
  ['a small one is fetched in every epoch', 0, {}, 0, 'recent', 12],
  ['a large one serves a watcher while only PGs move', 1_128_000, {}, 9999, 'recent', 11],
  ['but not for ever', 1_128_000, {}, 10_000, 'recent', 12],
  ['and never whoever acts', 1_128_000, {}, 0, 'now', 12],
  ['an OSD that goes down is seen at once', 1_128_000, { num_up_osds: 2 }, 0, 'recent', 12],
  ['so is one that goes out', 1_128_000, { num_in_osds: 2 }, 0, 'recent', 12],
  ['one that is made', 1_128_000, { num_osds: 4 }, 0, 'recent', 12],
  ['and one that comes up as another goes down', 1_128_000, { osd_up_since: 2 }, 0, 'recent', 12],
  ['or in as another goes out', 1_128_000, { osd_in_since: 2 }, 0, 'recent', 12],
])('the OSD map: %s', async (_, bytes, change, laterMs, age, epoch) => {
  const stat = { epoch: 11, num_osds: 3, num_up_osds: 3, num_in_osds: 3, osd_up_since: 1, osd_in_since: 1 };
  const ceph = new Ceph({
    send: async (__, { prefix }) =>
      prefix === 'osd stat' ? JSON.stringify(stat) : JSON.stringify(osdDump(stat.epoch, [])).padEnd(bytes),
  });
  await ceph.osdMap('recent');
  Object.assign(stat, { epoch: 12 }, change);
  vi.advanceTimersByTime(laterMs);
  expect(await ceph.osdMap(age)).toHaveProperty('epoch', epoch);
});

test.each<[string, number | undefined, number | undefined, number]>([
  ['once for one version', 7, 7, 1],
  ['again for the next', 7, 8, 2],
  ['again for a caller that has no version', 7, undefined, 2],
  ['every time if Ceph gives none', undefined, undefined, 2],
])('the CRUSH hierarchy is fetched %s', async (_, first, second, fetches) => {
  let sent = 0;
  const tree = (): object => ({ nodes: [{ id: 0, name: 'osd.0', type: 'osd', crush_weight: ++sent }] });
  const ceph = new Ceph({ send: async (__, { prefix }) => JSON.stringify(prefix === 'osd tree' ? tree() : []) });
  await ceph.crush({ crushVersion: first });
  expect((await ceph.crush({ crushVersion: second })).weightOf(0)).toBe(fetches);
});
