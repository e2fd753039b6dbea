import { reconcileStatusOf } from '@spirula/api';
import { ask, pullDisk, until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { bayLink, plugInBay, type TestDisk, tracesOn } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { joinSide, onSide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import {
  amend,
  cephCli,
  cephOsd,
  must,
  osdsOf,
  requestRemove,
  spirula,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
  weightOf,
} from '../src/world.ts';

// One node with two OSDs on the disk in bay 1, and one on each of the like disks in bays 2 and 3.
// Each test goes on from the one before.

let client: Client;
const bays = new Map<number, TestDisk>();
const diskIn = (bay: number): TestDisk => must(bays.get(bay), `disk in bay ${bay}`);
const devices = [{ name: bayLink(1), config: { osdsPerDevice: 2 } }, { name: bayLink(2) }, { name: bayLink(3) }];

async function fill(bay: number, options?: Parameters<typeof plugInBay>[2]): Promise<void> {
  bays.set(bay, await plugInBay(sideNode, bay, options));
}

async function idsIn(bay: number): Promise<number[]> {
  const osds = (await sideOsds()).filter(({ disk }) => disk?.serial === diskIn(bay).serial);
  return osds.map(({ id }) => id).toSorted((a, b) => a - b);
}

/** The id of the OSD that is the plain process `plain-a`. */
const plainOsd = async (): Promise<number> => Number(await cephCli('osd', 'ls-tree', 'plain-a'));

beforeAll(async () => {
  client = await bothPoolsOnPlainOsds();
  await fill(1, { sizeGiB: 12 });
  await fill(2);
  await fill(3);
  await joinSide({ nodes: [{ name: sideNode, devices }] });
  await untilReady(side, 4);
  await untilClean();
});
afterAll(removeSide);

test("it forecasts for another owner's OSDs, and leaves them alone", async () => {
  const id = await plainOsd();
  const before = [await cephOsd(id), await weightOf(id)];
  for (const target of [[`osd.${id}`], ['--node', 'plain-a']]) {
    const printed = await onSide('remove', ...target, '--dry-run');
    expect(printed).toContain(`osd.${id} is not run by Spirula`);
    expect(printed).toMatch(/Moves: +[1-9]\d* PGs[^]*Verdict: +Safe/);
  }
  expect((await spirula('remove', `osd.${id}`, '--yes', '--cluster', side)).stderr).toContain(
    'is not run by the OsdCluster',
  );
  expect([await cephOsd(id), await weightOf(id)]).toEqual(before);
});

test('three disks are swapped at once, one already pulled and one for a faulty disk, and each id is back in its bay', async () => {
  const before = [await idsIn(1), await idsIn(2), await idsIn(3)];
  const [shared = [], [second] = [], [third] = []] = before;
  expect(await spirula('replace', `osd.${shared[0]}`, '--yes', '--cluster', side)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/spirula replace osd\.\d+ osd\.\d+/),
  });

  const outcome = await underLoad(client, async () => {
    await pullDisk(diskIn(3).serial);
    const targets = [`${sideNode}:${bayLink(1)}`, `osd.${second}`, `${sideNode}:${diskIn(3).serial}`];
    const views = await Promise.all(
      targets.map((target) => onSide('replace', target, '--yes', '--wait', 'swap', '-o', 'json')),
    );
    const [one = '', two = '', three = ''] = views.map((view) => (JSON.parse(view) as { name: string }).name);
    expect(await spirula('replace', `osd.${third}`, '--cancel', '--cluster', side)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('a destroy cannot be undone'),
    });

    for (const bay of [1, 2]) await pullDisk(diskIn(bay).serial);
    // The disk for the highest id comes first, and alone.
    await fill(3, { faulty: true });
    await untilWaiting(three, 'NewDiskFailed');
    await pullDisk(diskIn(3).serial);
    await fill(3);
    await fill(2);
    await fill(1, { sizeGiB: 12 });
    for (const name of [one, two, three]) await untilPhase(name, 'Completed');
  });
  expect(outcome).toEqual(sound);
  expect([await idsIn(1), await idsIn(2), await idsIn(3)]).toEqual(before);
});

test('an OSD and a disk are removed, and the disk stays removed until it is reused', async () => {
  const [[leaving = 0, staying], [raw]] = [await idsIn(1), await idsIn(2)];
  const disk = `${sideNode}:${diskIn(2).serial}`;
  expect((await tracesOn(sideNode, diskIn(2))).filter((trace) => trace.startsWith('bluestore')).length).toBeGreaterThan(
    1,
  );
  const outcome = await underLoad(client, async () => {
    const name = await requestRemove(leaving, { cluster: side });
    const removed = onSide('remove', disk, '--yes');
    await untilPhase(name, 'Wiping');
    await amend(name, { cancel: true });
    const { status } = await untilPhase(name, 'Completed');
    expect(status.cancelRefused).toContain('cannot be undone');
    expect(reconcileStatusOf(status)?.message).toContain(`Removed osd.${leaving}`);
    expect(await removed).toContain(`Removed osd.${raw}`);
  });
  expect(outcome).toEqual(sound);
  await untilReady(side, 2);
  expect(await idsIn(1)).toEqual([staying]);
  expect(await tracesOn(sideNode, diskIn(2))).toEqual([]);
  expect(await onSide('why', disk)).toContain('it was removed');

  await onSide('disks', 'reuse', disk);
  await untilReady(side, 3);
  expect(await idsIn(2)).toHaveLength(1);
});

test('under autoRemove a dropped node goes by itself, but only once the cluster is clean', async () => {
  const outcome = await underLoad(client, async () => {
    await ask({ do: 'stop', name: 'plain-a' });
    await until('a PG to lack a copy', async () => (await cephCli('pg', 'stat')).includes('undersized'));
    await joinSide({ nodes: [{ name: 'n1' }] }, { policy: { autoRemove: 'On' } });
    await expect.poll(() => onSide('status'), { timeout: 30_000 }).toContain('is removed once every PG is clean');
    for (const osd of await sideOsds()) expect(await weightOf(osd.id)).toBeGreaterThan(0);
    await ask({ do: 'resume', name: 'plain-a' });
    await until('its OSDs to go', async () => (await osdsOf(side)).length === 0);
  });
  expect(outcome).toEqual(sound);
  for (const disk of bays.values()) expect(await tracesOn(sideNode, disk)).toEqual([]);
});
