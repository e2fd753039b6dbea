import { annotations } from '@spirula/api';
import { metadata, now } from '@spirula/api/fixtures';
import { Ceph } from '@spirula/ceph';
import { cephOsd, osdMap, pgDump, pool } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { digestOfPlaces, type Place } from '../src/disruptions.ts';
import { judgeStop, objectionTo, unguarded } from '../src/stopping.ts';

const place: Place = { id: 1, uuid: 'u1', upFrom: 5, reason: 'op', since: 'then' };
const osds = [0, 1, 2, 3, 4, 5].map((id) => cephOsd({ id, uuid: `u${id}`, up: id < 4, in: id < 5 }));

test('Ceph is asked about every OSD that has a place, is leaving, or is down and in', async () => {
  const asked: unknown[] = [];
  const ceph = new Ceph({ send: async (_, { ids }) => (asked.push(ids), '{"ok_to_stop":true}') });
  const question = { ceph, map: osdMap({ osds }), places: [place], leaving: [2], pgs: pgDump() };
  expect(await objectionTo([0], question)).toBeUndefined();
  expect(asked).toEqual([['0', '1', '2', '4']]);
});

test('the override covers a pool with no copy to spare, and nothing else', () => {
  const map = osdMap({ osds, pools: [pool(), pool({ pool: 2, pool_name: 'lone', size: 2 })] });
  const dump = pgDump({}, { pgid: '2.0', acting: [0, 3] });
  expect(judgeStop({ ids: [0], all: [0], agreed: false }, map, dump, [])).toMatchObject({
    state: 'Stalled',
    message: expect.stringContaining('lone (size 2'),
  });
  expect(judgeStop({ ids: [0], all: [0], agreed: false }, map, dump, [0])).toBeUndefined();
  expect(judgeStop({ ids: [0], all: [0, 1], agreed: false }, map, dump, [0])?.message).toContain('PG 1.0 would keep 1');
  expect(judgeStop({ ids: [1], all: [1], agreed: false }, map, dump, [1])?.state).toBe('Reconciling');
});

test("Ceph's yes is not enough for a PG that would fall below min_size", () => {
  const map = osdMap({ osds, pools: [pool(), pool({ pool: 2, pool_name: 'lone', size: 2 })] });
  const agreedTo = (ids: number[], pg: object): string | undefined =>
    judgeStop({ ids, all: ids, agreed: true }, map, pgDump(pg), [])?.message;
  expect(agreedTo([0, 1], { acting: [0, 1, 2] })).toContain('PG 1.0 would keep 1 of the 2');
  expect(agreedTo([0], { pgid: '2.0', acting: [0, 3] })).toContain('has no copy to spare');
  expect(agreedTo([0], { acting: [0, 1, 2], state: 'active+clean+inconsistent' })).toBeUndefined();
});

test('nothing stops until the budget has been set for these very places, and noout is on', () => {
  const guardedBy = (places: Place[], asked: Place[]): boolean => {
    const budget = {
      metadata: metadata('budget', { annotations: { [annotations.guards]: digestOfPlaces(places) } }),
      status: { disruptedPods: {} },
    };
    return !unguarded(asked, { budget, pods: [], leaving: [] }, osdMap({ osds }), now.getTime());
  };
  expect(guardedBy([place], [place])).toBe(true);
  expect(guardedBy([], [place])).toBe(false);
  expect(guardedBy([{ ...place, since: 'earlier' }], [place])).toBe(false);
  expect(guardedBy([place], [{ ...place, nooutUntil: '2027-01-01T00:00:00Z' }])).toBe(false);
});
