import { annotations } from '@spirula/api';
import { cluster, metadata, now } from '@spirula/api/fixtures';
import { Ceph } from '@spirula/ceph';
import { cephOsd, osdMap, type PgChange, pgDump, pool } from '@spirula/ceph/fixtures';
import { Kube, KubeError } from '@spirula/kube';
import { expect, test } from 'vitest';
import { type Evictions, observeEvictions } from '../src/evictions.ts';
import { digestOfReservations, DisruptionReservation } from '../src/reservations.ts';
import { blockerOfStop, judgeStop, unguarded } from '../src/stopping.ts';

const reservation: DisruptionReservation = { id: 1, uuid: 'u1', upFrom: 5, owner: { operation: 'op' }, since: 'then' };
const osds = [0, 1, 2, 3, 4, 5].map((id) => cephOsd({ id, uuid: `u${id}`, up: id < 4, in: id < 5 }));

/** A Ceph with one PG, which gives this answer to ok-to-stop. It notes the questions that name OSDs. */
function cephWith(change: PgChange, ok_to_stop = true): { ceph: Ceph; asked: string[] } {
  const asked: string[] = [];
  const report = pgDump(change);
  const pg_summary = { num_pg_by_state: report.states.map(({ state, count }) => ({ name: state, num: count })) };
  const ceph = new Ceph({
    async send(_, { prefix, ids, osd }) {
      if ((ids ?? osd) !== undefined) asked.push(`${prefix} ${String(ids ?? osd)}`);
      return JSON.stringify({ pg_ready: true, pg_summary, pg_stats: report.pg_stats, ok_to_stop });
    },
  });
  return { ceph, asked };
}

test('Ceph is asked about every OSD that has a reservation, is leaving, or is down and in', async () => {
  const { ceph, asked } = cephWith({});
  const question = { ceph, map: osdMap({ osds }), reservations: [reservation], leaving: [2] };
  expect(await blockerOfStop([0], question)).toBeUndefined();
  expect(asked).toEqual(['osd ok-to-stop 0,1,2,4', 'pg ls-by-osd 0', 'pg ls-by-osd 1', 'pg ls-by-osd 2']);
});

const many = Array.from({ length: 65 }, (_, id) => id);
test.each<[string, number[], PgChange, boolean, number]>([
  [
    "lists no OSD's PGs if a PG in trouble objects",
    [0],
    { state: 'active+undersized+degraded', acting: [0, 1] },
    true,
    0,
  ],
  ['nor if Ceph refuses a great many OSDs', many, {}, false, 0],
  ['lists those of a few, to say why', [0, 1], {}, false, 2],
  ['and those of all that Ceph agrees to, to count the copies', many, {}, true, 65],
])('a refused stop %s', async (_, ids, change, agreed, lists) => {
  const { ceph, asked } = cephWith(change, agreed);
  const map = osdMap({ osds: many.map((id) => cephOsd({ id })), pools: [pool()] });
  expect(await blockerOfStop(ids, { ceph, map, reservations: [], leaving: [] })).toHaveProperty(
    'reason',
    'NotOkToStop',
  );
  expect(asked.filter((question) => question.startsWith('pg ls-by-osd'))).toHaveLength(lists);
});

test.each([
  ['peering', 'NotOkToStop'],
  ['active+undersized+degraded', undefined],
])('a stop beside more %s PGs than can be listed: %s', (state, reason) => {
  const reports = { ...pgDump({}), unlisted: [{ state, count: 6000 }] };
  const map = osdMap({ osds, pools: [pool()] });
  expect(judgeStop({ ids: [0], all: [0], agreed: true }, map, reports, [])?.reason).toBe(reason);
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

test('a stop that waits for a PG that will not recover is Stalled', () => {
  const judge = (agreed: boolean, pg: object): string | undefined =>
    judgeStop({ ids: [0], all: [0], agreed }, osdMap({ osds, pools: [pool()] }), pgDump(pg), [])?.reason;
  expect(judge(true, { state: 'incomplete' })).toBe('PgStuck');
  expect(judge(true, { state: 'active+recovery_unfound+degraded' })).toBe('PgStuck');
  expect(judge(false, { state: 'active+undersized+degraded+backfill_toofull', acting: [0, 1] })).toBe('PgStuck');
  expect(judge(false, { state: 'active+undersized+degraded+inconsistent', acting: [0, 1] })).toBe('NotOkToStop');
  expect(judge(true, { state: 'incomplete', acting: [1, 2, 3] })).toBeUndefined();
});

test("Ceph's yes is not enough for the last copy at a site of a stretch pool", () => {
  const buckets = new Map([0, 1, 2, 4].map((id) => [id, id % 4 === 0 ? { id: -2, name: 'a' } : { id: -3, name: 'b' }]));
  const map = osdMap({ osds, pools: [pool({ size: 4, stretch: { barrier: 9, bucketCount: 2, buckets } })] });
  const pgs = pgDump({ state: 'active+undersized', acting: [0, 1, 2] });
  expect(judgeStop({ ids: [0], all: [0, 4], agreed: true }, map, pgs, [])?.message).toContain('1 of the 2 sites');
  expect(judgeStop({ ids: [1], all: [1, 4], agreed: true }, map, pgs, [])).toBeUndefined();
});

test('nothing stops until the budget has been set for these very reservations, and noout is on', () => {
  const guardedBy = (reservations: DisruptionReservation[], asked: DisruptionReservation[]): boolean => {
    const budget = {
      metadata: metadata('budget', { annotations: { [annotations.guards]: digestOfReservations(reservations) } }),
      status: { disruptedPods: {} },
    };
    return !unguarded(asked, { budget, pods: [], leaving: [], neighbours: [] }, osdMap({ osds }), now.getTime());
  };
  expect(guardedBy([reservation], [reservation])).toBe(true);
  expect(guardedBy([], [reservation])).toBe(false);
  expect(guardedBy([{ ...reservation, since: 'earlier' }], [reservation])).toBe(false);
  expect(guardedBy([reservation], [{ ...reservation, nooutUntil: '2027-01-01T00:00:00Z' }])).toBe(false);
});

test("nor until every neighbour's budget has been set for the reservations of both", () => {
  const theirs = { ...reservation, id: 2, uuid: 'u2' };
  const budgetFor = (reservations: DisruptionReservation[]): Evictions['budget'] => ({
    metadata: metadata('budget', { annotations: { [annotations.guards]: digestOfReservations(reservations) } }),
    status: { disruptedPods: {} },
  });
  const waitsWith = (seen: DisruptionReservation[]): string | undefined => {
    const neighbours = [{ budget: budgetFor(seen), pods: [], reservations: [theirs] }];
    const evictions = { budget: budgetFor([reservation, theirs]), pods: [], leaving: [], neighbours };
    return unguarded([reservation], evictions, osdMap({ osds }), now.getTime())?.reason;
  };
  expect([waitsWith([theirs]), waitsWith([theirs, reservation])]).toEqual(['WaitingForGuard', undefined]);
});

test.each([
  ['the same Ceph cluster', 'one', [1]],
  ['a Ceph cluster that has not answered yet', undefined, [1]],
  ['another Ceph cluster', 'other', []],
])('the OSDs that an OsdCluster on %s has reserved count as leaving: %s, %j', async (_, fsid, leaving) => {
  const clusters = [
    { ...cluster(), status: { fsid: 'one' } },
    { ...cluster(), metadata: metadata('side'), status: { fsid } },
  ];
  const send = async (_method: string, path: string): Promise<unknown> => {
    if (path.includes('side-disruptions'))
      return { metadata: metadata('record'), data: { u1: JSON.stringify(DisruptionReservation.encode(reservation)) } };
    if (!/osdclusters|pods/.test(path)) throw new KubeError(404, 'Not found');
    return { metadata: { resourceVersion: '1' }, items: path.includes('osdclusters') ? clusters : [] };
  };
  const evictions = await observeEvictions(new Kube({} as Kube['config'], { send }), 'ns', 'main');
  expect(evictions.leaving).toEqual(leaving);
});

test('an OSD is not stopped while an inactive PG is filling it, or has not reported since its boot', () => {
  const map = osdMap({ osds: [cephOsd({ id: 0, upFrom: 15 }), cephOsd({ id: 3 })], pools: [pool({ pg_num: 1 })] });
  const judge = (reported_epoch: number, up = [3]): string | undefined => {
    const dump = pgDump({ state: 'peered+undersized+degraded', up, acting: [3], reported_epoch });
    return judgeStop({ ids: [0], all: [0], agreed: true }, map, dump, [])?.reason;
  };
  expect([judge(14), judge(15, [3, 0]), judge(15)]).toEqual(['NotOkToStop', 'NotOkToStop', undefined]);
});
