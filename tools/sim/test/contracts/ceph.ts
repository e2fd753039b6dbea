import { randomUUID } from 'node:crypto';
import { type Ceph, type CephOsd, countOf, isRefusal, type placementAfter } from '@spirula/ceph';
import { allPgs } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { expectSoon } from './soon.ts';

interface Rig {
  ceph: Ceph;
  placementAfter: typeof placementAfter;
  /** Makes and starts an OSD under a new host, and returns its id. */
  add(host: string): Promise<number>;
  stop(host: string): Promise<unknown>;
  /** With three copies on three hosts, eight PGs, and some data. */
  createPool(): Promise<unknown>;
  /** "osd new" */
  reserve(uuid: string, keptId?: number): Promise<number>;
}

/** The tests follow one cluster from four OSDs down to two, in order. */
export function cephContract({ ceph, ...rig }: Rig): void {
  const osd = async (id: number): Promise<CephOsd | undefined> =>
    (await ceph.osdMap()).osds.find((one) => one.id === id);
  const states = async (): Promise<string[]> => {
    const [{ epoch }, { pg_stats }] = [await ceph.osdMap(), await allPgs(ceph)];
    return [
      ...new Set(
        pg_stats.map(({ state, reported_epoch }) =>
          reported_epoch < epoch ? 'old' : state.replace(/\+(scrubbing|deep)/g, ''),
        ),
      ),
    ].toSorted();
  };
  const slow = 600_000;

  test(
    'OSDs that boot are up, and a new pool turns clean',
    async () => {
      for (const host of ['h0', 'h1', 'h2', 'h3']) await rig.add(host);
      await expectSoon(async () => (await ceph.osdMap()).osds.filter(({ up }) => up)).toHaveLength(4);
      await rig.createPool();
      await expectSoon(states).toEqual(['active+clean']);
    },
    slow,
  );

  test(
    'a new OSD takes the lowest free id, and only one that has never booted can be purged as new',
    async () => {
      expect(await rig.reserve(randomUUID())).toBe(4);
      expect(await osd(4)).toMatchObject({ fresh: true, in: true, up: false });
      expect(await ceph.crushWeight(4)).toBeUndefined();
      await ceph.purgeNew(4);
      expect(await osd(4)).toBeUndefined();
      await expect(ceph.purgeNew(0)).rejects.toThrow(/EPERM|EBUSY/);
    },
    slow,
  );

  test(
    'one OSD may stop but not three, and none that holds PGs may be destroyed',
    async () => {
      await expectSoon(states).toEqual(['active+clean']);
      expect([await ceph.okToStop([0]), await ceph.okToStop([0, 1, 2]), await ceph.safeToDestroy(0)]).toEqual([
        true,
        false,
        'Named',
      ]);
      await expect(ceph.destroy(0)).rejects.toSatisfy(isRefusal);
      await expect(ceph.destroy(0, true)).rejects.toSatisfy(isRefusal);
      await expect(ceph.removeBucket('h0')).rejects.toThrow('ENOTEMPTY');
    },
    slow,
  );

  test(
    'an OSD that is marked down while it runs boots again, and keeps its noout',
    async () => {
      const before = await osd(1);
      await ceph.setNoout([1], true);
      await ceph.mark(1, 'down');
      await expectSoon(async () => (await osd(1))?.upFrom).toBeGreaterThan(before?.upFrom ?? NaN);
      expect(await osd(1)).toMatchObject({ up: true, noout: true });
      await ceph.setNoout([1], false);
      await expectSoon(states).toEqual(['active+clean']);
    },
    slow,
  );

  test(
    'a drain ends where it was forecast; then, stopped, the OSD is destroyed and its id and weight are kept',
    async () => {
      const forecast = await rig.placementAfter(await ceph.encodedMap((await ceph.osdMap()).epoch), {
        out: [3],
      });
      await ceph.mark(3, 'out');
      await expectSoon(states).toEqual(['active+clean']);
      expect(new Map((await allPgs(ceph)).pg_stats.map(({ pgid, acting }) => [pgid, acting]))).toEqual(
        new Map([...forecast].map(([pgid, { up }]) => [pgid, up])),
      );
      const map = await ceph.osdMap();
      const pgids = [...forecast].map(([pgid]) => pgid);
      const onFirst = [...forecast].flatMap(([pgid, { up }]) => (up.includes(0) ? pgid : [])).toSorted();
      expect((await ceph.pgs.on(0)).map(({ pgid }) => pgid).toSorted()).toEqual(onFirst);
      expect((await ceph.pgs.brief((pgid) => onFirst.includes(pgid))).map(({ pgid }) => pgid).toSorted()).toEqual(
        onFirst,
      );
      expect((await ceph.pgs.select(map)).pg_stats).toEqual([]);
      expect(await ceph.pgs.notYetOff(map, pgids, [3], map.epoch)).toEqual([]);
      // In a large pool, a PG is found through its primary.
      const large = { ...map, pools: map.pools.map((pool) => ({ ...pool, pg_num: 10_000 })) };
      expect((await ceph.pgs.notYetOff(large, pgids, [0], map.epoch)).toSorted()).toEqual(onFirst);
      expect([
        await ceph.pgs.osdsBehind(map, map.epoch),
        (await ceph.pgs.osdsBehind(map, map.epoch + 1)).length > 0,
      ]).toEqual([[], true]);
      await expectSoon(() => ceph.safeToDestroy(3)).toBe('Safe');
      await expect(ceph.destroy(3)).rejects.toSatisfy(isRefusal);

      const weight = await ceph.crushWeight(3);
      await rig.stop('h3');
      await expectSoon(() => ceph.destroy(3)).toBeUndefined();
      expect(await osd(3)).toMatchObject({ destroyed: true, uuid: expect.stringMatching(/^[0-]+$/) });
      expect([await ceph.hasKey(3), await ceph.crushWeight(3)]).toEqual([false, weight]);
    },
    slow,
  );

  test(
    'a kept id is given only to who asks for it, and is free once it is purged',
    async () => {
      expect([await rig.reserve(randomUUID()), await rig.reserve(randomUUID(), 3)]).toEqual([4, 3]);
      expect(await osd(3)).toMatchObject({ destroyed: false, fresh: true, in: false });
      await expect(rig.reserve(randomUUID(), 3)).rejects.toThrow(/3/);
      for (const id of [3, 4]) await ceph.purge(id, true);
      await ceph.removeBucket('h3');
      expect((await ceph.osdMap()).osds.map(({ id }) => id)).toEqual([0, 1, 2]);
    },
    slow,
  );

  test(
    'with nowhere to go, PGs stay on an OSD that is out, and only force destroys it',
    async () => {
      await expectSoon(states).toEqual(['active+clean']);
      await ceph.mark(2, 'out');
      await expectSoon(states).toEqual(['active+clean+remapped']);
      expect(await ceph.safeToDestroy(2)).toBe('Named');
      await rig.stop('h2');
      await expectSoon(states).toEqual(['active+undersized+degraded']);
      expect((await allPgs(ceph)).pg_stats[0]?.avail_no_missing.toSorted()).toEqual(['0', '1']);
      const { pg_stats, states: counts } = await ceph.pgs.select(await ceph.osdMap(), { on: [2] });
      expect(pg_stats).toHaveLength(countOf(counts));
      expect([await ceph.pgs.on(2), await ceph.safeToDestroy(2)]).toEqual([[], 'Unsure']);
      expect(await ceph.okToStop([0, 1])).toBe(false);
      await expect(ceph.destroy(2)).rejects.toSatisfy(isRefusal);
      await ceph.destroy(2, true);
    },
    slow,
  );
}
