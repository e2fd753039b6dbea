import { annotations } from '@spirula/api';
import { metadata, now } from '@spirula/api/fixtures';
import { Ceph } from '@spirula/ceph';
import { cephOsd, osdMap, pgDump, pool } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { digestOfPlaces, type Place } from '../src/disruptions.ts';
import { explainRefusal, objectionTo, unguarded } from '../src/stopping.ts';

const place: Place = { id: 1, uuid: 'u1', upFrom: 5, reason: 'op', since: 'then' };
const osds = [0, 1, 2, 3, 4, 5].map((id) => cephOsd({ id, uuid: `u${id}`, up: id < 4, in: id < 5 }));

test('Ceph is asked about every OSD that has a place, is leaving, or is down and in', async () => {
  const asked: unknown[] = [];
  const ceph = new Ceph({ send: async (_, { ids }) => (asked.push(ids), '{"ok_to_stop":true}') });
  expect(await objectionTo([0], { ceph, map: osdMap({ osds }), places: [place], leaving: [2] })).toBeUndefined();
  expect(asked).toEqual([['0', '1', '2', '4']]);
});

test('the override covers a pool with no copy to spare, and nothing else', () => {
  const map = osdMap({ osds, pools: [pool(), pool({ pool: 2, pool_name: 'lone', size: 2 })] });
  const dump = pgDump({}, { pgid: '2.0', acting: [0, 3] });
  expect(explainRefusal([0], [0], map, dump, [])).toMatchObject({
    state: 'Stalled',
    message: expect.stringContaining('lone (size 2'),
  });
  expect(explainRefusal([0], [0], map, dump, [0])).toBeUndefined();
  expect(explainRefusal([0], [0, 1], map, dump, [0])?.message).toContain('PG 1.0 would keep 1');
  expect(explainRefusal([1], [1], map, dump, [1])?.state).toBe('Reconciling');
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
