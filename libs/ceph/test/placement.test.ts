import { expect, test } from 'vitest';
import { blockersOf, Crush } from '../src/index.ts';
import { parsePlacement } from '../src/placement.ts';
import { cephOsd, osdMap, type PgChange, pgDump, pool } from './fixtures.ts';

const none = 2 ** 31 - 1;
const map = osdMap({
  osds: [0, 1, 2, 3, 4].map((id) => cephOsd({ id, up: id !== 4 })),
  pools: [pool(), pool({ pool: 2, dataShards: 2 })],
});
const filling = { state: 'active+recovering+degraded', acting: [0, 1, 3] };

test.each<[string, PgChange, string | undefined]>([
  ['with two copies elsewhere', { acting: [0, 1, 3] }, undefined],
  [
    'that is undersized, with two whole copies',
    { state: 'active+undersized+degraded', acting: [0, 1], avail_no_missing: ['0', '1'] },
    undefined,
  ],
  ['with one', { state: 'active+undersized', acting: [0, 3] }, 'would keep 1 of the 2 complete copies it needs'],
  ['whose other OSD has just gone down', { acting: [0, 4, 3] }, 'would keep 1 of the 2 complete copies it needs'],
  [
    'whose second copy is still being filled',
    { ...filling, avail_no_missing: ['0', '3'] },
    'would keep 1 of the 2 complete copies it needs',
  ],
  ['with two whole shards', { ...filling, pgid: '2.0', avail_no_missing: ['0(0)', '1(1)'] }, undefined],
  [
    'whose OSD has another shard than its place wants',
    { ...filling, pgid: '2.0', avail_no_missing: ['0(0)', '1(2)'] },
    'would keep 1 of the 2 complete shards it needs',
  ],
  [
    'with a hole',
    { pgid: '2.0', state: 'active+undersized', acting: [0, none, 3] },
    'would keep 1 of the 2 complete shards it needs',
  ],
  ['that is not active', { state: 'undersized+peered' }, 'is undersized+peered'],
  ['last heard of from a dead primary', { state: 'stale+active+clean' }, 'is stale+active+clean'],
  ['with an unfound object', { sum: { num_objects_unfound: 1 } }, 'has unfound objects'],
  [
    'whose copies disagree',
    { state: 'active+clean+inconsistent', acting: [0, 1, 3] },
    'is inconsistent, so the good copy may be the one to go',
  ],
  ['with an old report', { reported_epoch: 9 }, 'has not reported lately'],
])('giving up osd.3, and a PG %s', (_, change, why) => {
  expect(blockersOf(map, pgDump(change).pg_stats, [3], 10)[0]?.why).toBe(why);
});

const dump = `marking OSD@3 as out
pool 1 pg_num 2
1.0 raw ([2,1,0], p2) up ([2,0], p2) acting ([2,3], p2)
1.a raw ([], p-1) up ([], p-1) acting ([], p-1)
#osd\tcount\tfirst\tprimary\tc wt\twt
`;

test("reads osdmaptool's placement, and takes a short list for an error", () => {
  expect([...parsePlacement(dump)]).toEqual([
    ['1.0', { raw: [2, 1, 0], up: [2, 0] }],
    ['1.a', { raw: [], up: [] }],
  ]);
  expect(() => parsePlacement(dump.replace('pg_num 2', 'pg_num 3'))).toThrow('placed 2 of 3 PGs');
  expect(() => parsePlacement('')).toThrow('its output has changed');
});

const nodes = [
  { id: -1, name: 'r1', type: 'rack', children: [-2, -3, -4] },
  { id: -2, name: 'a', type: 'host', children: [0] },
  { id: -3, name: 'empty', type: 'host', children: [] },
  { id: -4, name: 'named', type: 'host', children: [] },
];
const crush = new Crush({ nodes }, [
  { rule_id: 0, steps: [{ op: 'chooseleaf_firstn', type: 'rack' }] },
  {
    rule_id: 1,
    steps: [
      { op: 'take', item_name: 'named~ssd' },
      { op: 'choose_indep', type: 'osd' },
    ],
  },
]);

test('the failure domain is the smallest that a pool uses, and at least the host', () => {
  expect(crush.failureDomainOf(0, [pool()])).toBe('rack r1');
  expect(crush.failureDomainOf(0, [pool(), pool({ crush_rule: 1 })])).toBe('host a');
});

test('only an empty host that no rule names is spent', () => {
  expect(['a', 'empty', 'named', 'r1', 'absent'].filter((name) => crush.isSpent(name))).toEqual(['empty']);
});
