import { failDisk, pullDisk, until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { plug, type TestDisk, tracesOn } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { layoutOf, trimPgLogs, watchingPgs } from '../src/movement.ts';
import { joinSide, onSide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import {
  amend,
  ceph,
  cephCli,
  must,
  removePools,
  spirula,
  untilOperation,
  untilPhase,
  untilReady,
  untilWaiting,
  withoutRecovery,
} from '../src/world.ts';

let client: Client;
let first: TestDisk;
const onlyOsd = async (): Promise<number> => must((await sideOsds())[0], 'OSD').id;
const begin = async (...args: string[]): Promise<string> =>
  (JSON.parse(await onSide('replace', ...args, '--yes', '--wait', 'none', '-o', 'json')) as { name: string }).name;

beforeAll(async () => {
  client = await bothPoolsOnPlainOsds();
  await trimPgLogs('data', 'coded', '.mgr');
  first = await plug('n1');
  await joinSide({ nodes: [{ name: 'n1', devices: [{ name: first.link }] }] });
  await untilReady(side, 1);
});
afterAll(async () => {
  await removePools('data', 'coded');
  await removeSide();
});

test('the data of an OSD goes straight to a spare disk that the spec does not select, and nothing else moves', async () => {
  const old = await onlyOsd();
  expect(
    await spirula('replace', `osd.${old}`, '--with', `n1:${first.serial}`, '--yes', '--cluster', side),
  ).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already holds data'),
  });
  const spare = await plug('n1');
  const before = await layoutOf();
  const copy = (): Promise<unknown> => onSide('replace', `osd.${old}`, '--with', `n1:${spare.serial}`, '--yes');
  expect(await underLoad(client, copy)).toEqual(sound);

  const successor = await onlyOsd();
  const sorted = (layout: Map<string, number[]>): unknown =>
    new Map(
      layout
        .entries()
        .map(([pgid, osds]) => [pgid, osds.map((id) => (id === old ? successor : id)).toSorted((a, b) => a - b)]),
    );
  expect(successor).not.toBe(old);
  expect(sorted(await layoutOf())).toEqual(sorted(before));
  expect(await tracesOn('n1', first)).toEqual([]);
});

test('a whole node is copied to another that joins afterwards, at a pace', async () => {
  const name = await begin('--node', 'n1', '--with', sideNode, '--pace', '4');
  await untilWaiting(name, 'WaitingForSuccessor');
  await plug(sideNode);
  await joinSide({
    nodes: [
      { name: 'n1', devices: [{ name: first.link }] },
      { name: sideNode, useAllDevices: true },
    ],
  });
  await untilWaiting(name, 'Pacing');
  const { moving, degraded } = await watchingPgs(() =>
    untilOperation(name, 'copied', ({ steering }) => steering !== 'Pinned'),
  );
  expect({ withinPace: moving <= 4, degraded }).toEqual({ withinPace: true, degraded: 0 });
  expect(await underLoad(client, () => untilPhase(name, 'Completed'))).toEqual(sound);
  expect(await sideOsds()).toMatchObject([{ node: sideNode }]);
});

test('a copy that is cancelled leaves no upmap, and one whose old disk dies still ends with every copy', async () => {
  // The node takes every disk, so the request comes first, and the disk after it.
  const { id, disk } = must((await sideOsds())[0], 'OSD');
  const { redirects } = await ceph.osdMap();
  const cancelled = await begin(`osd.${id}`, '--with', `${sideNode}:5FA3E`);
  await untilWaiting(cancelled, 'WaitingForSuccessor');
  await withoutRecovery(async () => {
    await joinSide({ nodes: [{ name: sideNode, useAllDevices: true }] }, { policy: { fillDelaySeconds: 3600 } });
    await plug(sideNode, {}, '5FA3E');
    await untilWaiting(cancelled, 'Pacing');
    await amend(cancelled, { cancel: true });
    await untilPhase(cancelled, 'Cancelled');
  });
  expect(await ceph.osdMap()).toMatchObject({
    pgUpmaps: new Map(),
    flags: expect.not.arrayContaining(['norebalance']),
  });
  expect([...redirects.keys()]).toEqual(expect.arrayContaining([...(await ceph.osdMap()).redirects.keys()]));

  // A pace holds back only the PGs that are reported whole on the old OSD, so they must have returned to it first.
  await until('the PGs to be back', async () => [...(await layoutOf()).values()].flat().includes(id));
  const outcome = await underLoad(client, async () => {
    const name = await withoutRecovery(async () => {
      const copying = await begin(`osd.${id}`, '--with', `${sideNode}:5FA3E`, '--pace', '1');
      await untilWaiting(copying, 'Pacing');
      await failDisk(must(disk?.serial, 'serial'));
      await pullDisk(must(disk?.serial, 'serial'));
      return copying;
    });
    await untilPhase(name, 'Completed');
  });
  expect(outcome).toEqual(sound);
  expect(await sideOsds()).toMatchObject([{ disk: { serial: '5FA3E' } }]);
  expect(await cephCli('pg', 'ls-by-osd', String(await onlyOsd()))).toContain('active+clean');
});
