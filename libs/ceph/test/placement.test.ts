import { expect, test } from 'vitest';
import { blockersOf, Crush } from '../src/index.ts';
import { parsePlacement, type Placement } from '../src/placement.ts';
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

const footer = '#osd\tcount\tfirst\tprimary\tc wt\twt\n';
const withRaw = `marking OSD@3 as out
pool 1 pg_num 2
1.0 raw ([2,1,0], p2) up ([2,0], p2) acting ([2,3], p2)
1.1 raw ([], p-1) up ([], p-1) acting ([], p-1)
pool 12 pg_num 1
12.0 raw ([10,${none},9999], p10) up ([${none},${none},9999], p9999) acting ([10,3,9999], p10)
${footer}`;
const upOnly = `pool 1 pg_num 2\n1.0\t[2,1,0]\t2\n1.1\t[]\t-1\npool 12 pg_num 1\n12.0\t[10,${none},9999]\t10\n${footer}`;
const parse = (output: string): Placement => parsePlacement(Buffer.from(output));

test.each([
  ['--test-map-pgs-dump-all', withRaw, [2, 0], [none, none, 9999]],
  ['--test-map-pgs-dump', upOnly, [2, 1, 0], [10, none, 9999]],
])("reads osdmaptool's %s, and keeps the holes among shards", (_, output, copies, shards) => {
  expect([...parse(output)]).toEqual([
    ['1.0', { raw: [2, 1, 0], up: copies }],
    ['1.1', { raw: [], up: [] }],
    ['12.0', { raw: [10, none, 9999], up: shards }],
  ]);
});

test('finds a PG by its hexadecimal id, and none that the map lacks', () => {
  const lines = Array.from({ length: 17 }, (_, index) => `1.${index.toString(16)}\t[${index}]\t${index}\n`);
  const placement = parse(`pool 1 pg_num 17\n${lines.join('')}${footer}`);
  expect(['1.a', '1.10', '1.11', '2.0'].map((pgid) => placement.get(pgid)?.up)).toEqual([
    [10],
    [16],
    undefined,
    undefined,
  ]);
});

test.each([
  ['lacks a PG', withRaw.replace('pg_num 2', 'pg_num 3'), 'has not placed the 3 PGs of pool 1'],
  ['breaks off within a pool', upOnly.slice(0, upOnly.indexOf('1.1')), 'has not placed the 2 PGs of pool 1'],
  ['breaks off between pools', upOnly.slice(0, upOnly.indexOf('pool 12')), 'has not finished'],
  ['breaks off in the last PG', upOnly.slice(0, upOnly.indexOf('9999')), 'osdmaptool has not'],
  ['has another format', withRaw.replaceAll(' raw ', ' crush '), 'its output has changed'],
  ['is empty', '', 'has not finished'],
])("osdmaptool's output is an error if it %s", (_, output, error) => expect(() => parse(output)).toThrow(error));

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
