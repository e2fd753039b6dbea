import { expect, test } from 'vitest';
import { blockersOf, Ceph, isFragile, type OsdMap } from '../src/index.ts';
import { osdDump, pgDump } from './fixtures.ts';

const [east, west] = [-10, -11];

/** osd.0 and osd.1 are in the zone east, osd.2 and osd.3 in west. Another root has all four in a zone of its own. */
const tree = {
  nodes: [
    { id: -1, name: 'default', type: 'root', type_id: 11, children: [east, west] },
    { id: east, name: 'east', type: 'zone', type_id: 9, children: [-2, -3] },
    { id: west, name: 'west', type: 'zone', type_id: 9, children: [-4, -5] },
    ...[0, 1, 2, 3].flatMap((id) => [
      { id: -2 - id, name: `n${id}`, type: 'host', type_id: 1, children: [id] },
      { id, name: `osd.${id}`, type: 'osd', type_id: 0 },
    ]),
    { id: -20, name: 'other', type: 'root', type_id: 11, children: [-21] },
    { id: -21, name: 'anywhere', type: 'zone', type_id: 9, children: [-2, -3, -4, -5] },
  ],
};

/** The pool's defaults are those that Ceph 20.2.4 sets in stretch mode. */
function mapWith(pool: object, down: number[] = []): Promise<OsdMap> {
  const stretched = {
    size: 4,
    peering_crush_bucket_count: 2,
    peering_crush_bucket_barrier: 9,
    peering_crush_bucket_mandatory_member: 2 ** 31 - 1,
  };
  const osds = [0, 1, 2, 3].map((osd) => ({ osd, up: Number(!down.includes(osd)) }));
  const replies: Record<string, object> = {
    'osd stat': { epoch: 11 },
    'osd dump': osdDump(11, osds, [{ ...stretched, ...pool }]),
    'osd tree': tree,
    'osd crush rule dump': [{ rule_id: 0, steps: [{ op: 'take', item_name: 'default~ssd' }] }],
  };
  return new Ceph({ send: async (_, { prefix }) => JSON.stringify(replies[prefix]) }).osdMap();
}

const oneSite = 'would keep complete copies at 1 of the 2 sites (west) that its stretch pool needs';
const degraded = { min_size: 1, peering_crush_bucket_count: 1, peering_crush_bucket_mandatory_member: west };

test.each<[string, object, number[], number[], string | undefined]>([
  ['one copy at each site may go', {}, [], [0, 2], undefined],
  ['both at one site may not', {}, [], [0, 1], oneSite],
  ['nor the last at a site that has one down', {}, [0], [1], oneSite],
  ['though one at the other site may', {}, [0], [2], undefined],
  ['a pool that is not stretched needs only min_size', { peering_crush_bucket_count: 0 }, [0], [1], undefined],
  ['after a site was lost, it is not needed', degraded, [], [0, 1, 2], undefined],
  ['but the other is', degraded, [], [2, 3], 'would keep no complete copy at west, which its stretch pool needs'],
  [
    'no copy counts whose site is unknown',
    { peering_crush_bucket_barrier: 8 },
    [],
    [0],
    'would keep complete copies at 0 of the 2 sites that its stretch pool needs',
  ],
])('%s', async (_, pool, down, stopping, why) => {
  const pgs = pgDump({ acting: [0, 1, 2, 3].filter((osd) => !down.includes(osd)) });
  expect(blockersOf(await mapWith(pool, down), pgs.pg_stats, stopping)[0]?.why).toBe(why);
});

test('a copy that is still being filled does not stand for its site', async () => {
  const pgs = pgDump({ state: 'active+recovering+degraded', acting: [0, 1, 2, 3], avail_no_missing: ['1', '2', '3'] });
  expect(blockersOf(await mapWith({}), pgs.pg_stats, [1])[0]?.why).toBe(oneSite);
});

test('a pool that needs as many sites as it has copies has none to spare', async () => {
  expect((await mapWith({})).pools.map(isFragile)).toEqual([false]);
  expect((await mapWith({ size: 3, peering_crush_bucket_count: 3 })).pools.map(isFragile)).toEqual([true]);
});
