import { arrivals, Crush, type Placement } from '@spirula/ceph';
import { cephOsd, osdMap, pool } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { type Growth, placementWithShares, takeShares, wouldShuffle } from '../src/shares.ts';

/** Four hosts with two OSDs each. osd.8 is new, on the first host. */
const hosts = [
  [0, 1, 8],
  [2, 3],
  [4, 5],
  [6, 7],
];
const hostOf = (osd: number): number => hosts.findIndex((osds) => osds.includes(osd));
const data = pool({ pg_num: 4 });

function growthOf(pgs: [now: number[], goal: number[]][], foreign: string[] = []): Growth {
  const placement = (side: 0 | 1): Placement =>
    new Map(pgs.map((pg, index) => [`1.${index}`, { raw: pg[side], up: pg[side] }]));
  const nodes = [
    { id: -1, name: 'default', type: 'root', children: hosts.map((_, index) => -2 - index) },
    ...hosts.map((children, index) => ({ id: -2 - index, name: `n${index}`, type: 'host', children })),
    ...hosts.flat().map((id) => ({ id, name: `osd.${id}`, type: 'osd', children: [], crush_weight: 1 })),
  ];
  const osds = hosts.flat().map((id) => cephOsd({ id, uuid: `uuid-${id}` }));
  const map = osdMap({ osds, pools: [data], pgUpmaps: new Map(foreign.map((pgid) => [pgid, []])) });
  return {
    map,
    crush: new Crush({ nodes }, []),
    newOsds: [8],
    now: placement(0),
    goal: placement(1),
    pinned: new Set(),
  };
}

// CRUSH would move the first PG from osd.0 to osd.8, and send osd.0 the second in its place, from the busy osd.6.
const detour: [number[], number[]][] = [
  [
    [0, 2, 4],
    [8, 2, 4],
  ],
  [
    [6, 3, 5],
    [0, 3, 5],
  ],
  [
    [6, 1, 3],
    [6, 1, 3],
  ],
];

test('the new OSD takes its PG straight from the OSD that has the most, and the other PG stays', () => {
  const growth = growthOf(detour);
  expect(wouldShuffle(growth)).toBe(true);
  expect(takeShares(growth)).toEqual([{ pgid: '1.1', osds: [8, 3, 5] }]);
  const after = [...placementWithShares(growth)].map(([pgid, { up }]) =>
    arrivals(growth.now.get(pgid)?.up ?? [], up, data),
  );
  expect(after).toEqual([[], [8], []]);
});

test('CRUSH is left to it when it moves data only to the new OSD', () => {
  expect(wouldShuffle(growthOf(detour.slice(0, 1)))).toBe(false);
});

test('no PG gets two copies on one host, however full its other OSDs are', () => {
  const growth = growthOf([
    [
      [0, 2, 4],
      [8, 2, 4],
    ],
    [
      [2, 4, 6],
      [2, 4, 6],
    ],
    [
      [2, 4, 7],
      [2, 4, 7],
    ],
  ]);
  expect(takeShares(growth).map(({ osds }) => osds.map(hostOf))).toEqual([[0, 1, 2]]);
});

test("a PG that is busy, or has another operation's entry, is not taken", () => {
  expect(takeShares(growthOf(detour), 1, (pgid) => pgid === '1.1')).toEqual([{ pgid: '1.0', osds: [8, 2, 4] }]);
  expect(takeShares(growthOf(detour, ['1.1']))).toEqual([{ pgid: '1.0', osds: [8, 2, 4] }]);
});

test('two copies that a rule keeps on one host are not parted', () => {
  const growth = growthOf([
    [
      [2, 3, 4],
      [8, 0, 4],
    ],
  ]);
  expect(growth.crush.mayExchange(data, [2, 3, 4], 2, 8)).toBe(false);
  expect(takeShares(growth)).toEqual([{ pgid: '1.0', osds: [2, 3, 8] }]);
});

test('a copy is not taken if the pg-upmap-items entry would then move another', () => {
  const growth = growthOf(detour);
  growth.map.redirects.set('1.1', [[3, 6]]);
  expect(takeShares(growth)).not.toContainEqual({ pgid: '1.1', osds: [8, 3, 5] });
});
