import { addPlainOsds, runOnNode, until } from '@spirula/lab';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { plug, shell } from '../src/disks.ts';
import { applySide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import { ceph, cephCli, must, osdNode, untilReady } from '../src/world.ts';

beforeAll(addPlainOsds);
afterEach(removeSide);

test.each([
  { kind: 'raw', encryptedDevice: false, halfway: 'head -c 22 "$1" | grep -aq "bluestore block device"' },
  { kind: 'encrypted', encryptedDevice: true, halfway: 'grep -q ^CRYPT /sys/block/dm-*/dm/uuid' },
])(
  'a prepare ($kind) that is killed halfway is undone and done again, and leaks nothing',
  async ({ encryptedDevice, halfway }) => {
    const others = (await ceph.osdMap()).osds.map(({ uuid }) => uuid);
    const { link } = await plug(sideNode);
    // The agent is frozen first, so that it cannot finish or undo in the moment before the kill.
    const killer = shell(
      sideNode,
      `until ${halfway}; do sleep 0.1; done 2> /dev/null; pkill -STOP -f "main.mjs prepare$"`,
      link,
    );
    await applySide({ config: { encryptedDevice }, nodes: [{ name: sideNode, useAllDevices: true }] });
    await killer;
    const killed = must((await osdNode(side, sideNode)).status.prepare?.items[0]?.osds[0]?.uuid, 'attempt');
    expect((await ceph.osdMap()).osds.map(({ uuid }) => uuid)).toContain(killed);
    await runOnNode(sideNode, ['pkill', '-KILL', '-f', 'main.mjs prepare$']);

    const failure = await until(
      'the failure to be recorded',
      async () => (await osdNode(side, sideNode)).status.failures?.[0],
    );
    expect(failure).toMatchObject({
      kind: 'Failed',
      dirty: true,
      message: expect.stringContaining('the Job ended before it finished this disk'),
    });
    await untilReady(side, 1);

    const { uuid } = must((await sideOsds())[0], 'OSD');
    expect(uuid).not.toBe(killed);
    expect((await ceph.osdMap()).osds.map((osd) => osd.uuid).toSorted()).toEqual([...others, uuid].toSorted());
    const traces = [
      await cephCli('auth', 'ls'),
      await cephCli('config-key', 'ls'),
      await shell(sideNode, 'lvs; vgs; dmsetup ls | sed s/--/-/g'),
    ];
    expect(traces.filter((trace) => trace.includes(killed))).toEqual([]);
    expect((await osdNode(side, sideNode)).status.failures).toEqual([]);
  },
);

test('a key with no OSD, which blocks the next free id, is removed', async () => {
  const { osds } = await ceph.osdMap();
  const id = must(
    Array.from({ length: osds.length + 1 }, (_, index) => index).find((free) => osds.every((osd) => osd.id !== free)),
    'free id',
  );
  await cephCli('auth', 'add', `osd.${id}`, 'osd', 'allow *');
  await plug(sideNode);
  await applySide({ nodes: [{ name: sideNode, useAllDevices: true }] });
  const failure = await until('the prepare to fail', async () => (await osdNode(side, sideNode)).status.failures?.[0]);
  expect(failure.log).toContain(`osd.${id} exists but key does not match`);
  await untilReady(side, 1);
  expect(await sideOsds()).toMatchObject([{ id }]);
});
