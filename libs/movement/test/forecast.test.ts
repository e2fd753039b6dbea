import type { Pg, Placement } from '@spirula/ceph';
import { cephOsd, osdMap, pg, pgDump, pool } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { type ForecastFacts, forecastOf } from '../src/index.ts';

const none = 2 ** 31 - 1;
const placement = (copies: number[], shards: number[], raw = copies): Placement =>
  new Map([
    ['1.0', { raw, up: copies }],
    ['2.0', { raw: shards, up: shards }],
  ]);
const usage = (used: number): ForecastFacts['usage'] =>
  new Map([0, 1, 2, 3].map((id) => [id, { total: 10_000, used: id === 2 ? used : 2000 }]));

/** osd.3 leaves a replicated and an erasure-coded PG of 1,000 bytes each. */
const facts: ForecastFacts = {
  osds: [3],
  removal: true,
  acceptDegraded: false,
  map: osdMap({
    osds: [0, 1, 2, 3].map((id) => cephOsd({ id })),
    pools: [pool(), pool({ pool: 2, pool_name: 'coded', dataShards: 2 })],
  }),
  pgs: pgDump({ acting: [0, 1, 3] }, { pgid: '2.0', acting: [3, 1, 0] }),
  usage: usage(2000),
  others: { names: [], osds: [] },
  before: placement([0, 1, 3], [3, 1, 0]),
  after: placement([1, 0, 2], [1, 2, 0]),
};
const homeless = { after: placement([0, 1], [none, 1, 0]) };

test('a copy moves once whatever its position, and a shard whenever its position changes', () => {
  expect(forecastOf(facts)).toMatchObject({
    verdict: 'Safe',
    pgIds: ['1.0', '2.0'],
    bytes: 1000 + 2 * 500,
    fullest: { osd: 2, percent: 35 },
    freePercent: 75,
  });
});

test.each<[string, Partial<ForecastFacts>, object]>([
  ['just under backfillfull', { usage: usage(7499) }, { verdict: 'Safe' }],
  ['at backfillfull', { usage: usage(7500) }, { verdict: 'DoesNotFit' }],
  [
    'which acceptDegraded does not lift for a removal',
    { usage: usage(7500), acceptDegraded: true },
    { verdict: 'DoesNotFit' },
  ],
  ['but does for a replacement', { usage: usage(7500), acceptDegraded: true, removal: false }, { verdict: 'Degraded' }],
  ['with moves that others have begun', { usage: usage(7500), before: facts.after }, { verdict: 'DoesNotFit', pgs: 0 }],
  [
    'with too few OSDs',
    homeless,
    { verdict: 'CannotDrain', unmetPools: [{ pool: 'data', placeable: 2, size: 3 }, { pool: 'coded' }] },
  ],
  ['with an OSD that is only down', { after: placement([1, 0], [1, 2, 0], [1, 0, 2]) }, { verdict: 'Safe' }],
  ['with too few OSDs, and acceptDegraded', { ...homeless, acceptDegraded: true }, { verdict: 'Degraded' }],
  [
    'and another operation on a second copy',
    { ...homeless, acceptDegraded: true, others: { names: ['x'], osds: [1] } },
    { verdict: 'TooFewCopies' },
  ],
])('a forecast %s', (_, change, expected) => {
  expect(forecastOf({ ...facts, ...change })).toMatchObject(expected);
});

const average = (id: number, num_bytes: number): [number, { pool: number; stat_sum: Pg['stat_sum'] }] => [
  id,
  { pool: id, stat_sum: pg({ sum: { num_bytes } }).stat_sum },
];
const averages = new Map([average(1, 3000), average(2, 400)]);

test.each<[string, Partial<ForecastFacts>, object]>([
  ['stands for a PG without a report', { pgs: pgDump() }, { bytes: 3000 + 2 * 200, fullest: { osd: 2, percent: 52 } }],
  ['but not for one that has a report', { pgs: pgDump({ acting: [0, 1, 3] }) }, { bytes: 1000 + 2 * 200 }],
  ['can show that the data does not fit', { pgs: pgDump(), usage: usage(6000) }, { verdict: 'DoesNotFit' }],
  ['adds nothing for a PG that stays', { pgs: pgDump(), before: facts.after }, { bytes: 0, fullest: { percent: 20 } }],
])("the pool's average %s", (_, change, expected) => {
  expect(forecastOf({ ...facts, averages, ...change })).toMatchObject(expected);
});
