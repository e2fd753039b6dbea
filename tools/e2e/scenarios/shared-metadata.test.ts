import { apps, labels, OsdOperation } from '@spirula/api';
import { failDisk, pullDisk, until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { hideWrites, plug, shell, type TestDisk, tracesOn } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { follow } from '../src/runbook.ts';
import { joinSide, onSide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import {
  cephOsd,
  kube,
  kubectl,
  metadataOf,
  must,
  namespace,
  osdNode,
  untilClean,
  untilReady,
  untilWaiting,
  weightOf,
} from '../src/world.ts';

// One node with two encrypted OSDs whose databases share a device. Each test goes on from the one before.

let client: Client;
let fast: TestDisk;
let data: TestDisk[];
const config = (): object => ({ metadataDevice: fast.link, encryptedDevice: true });
const applyNode = (): Promise<void> => joinSide({ config: config(), nodes: [{ name: sideNode, useAllDevices: true }] });

beforeAll(async () => {
  client = await bothPoolsOnPlainOsds();
  fast = await plug(sideNode, { sizeGiB: 3 });
  data = [await plug(sideNode), await plug(sideNode)];
  await applyNode();
  await untilReady(side, 2);
  await untilClean();
});
afterAll(removeSide);

test('a data disk is replaced by a larger one, while its neighbour keeps running', async () => {
  const osds = await sideOsds();
  const [osd, neighbour] = data.map(({ serial }) =>
    must(
      osds.find(({ disk }) => disk?.serial === serial),
      'OSD',
    ),
  );
  if (!osd || !neighbour) throw new Error('The node has no two OSDs');
  const [before, weight] = await Promise.all([cephOsd(neighbour.id), weightOf(osd.id)]);
  const outcome = await underLoad(client, async () => {
    const serial = must(osd.disk?.serial, 'serial');
    const printed = await onSide('replace', `osd.${osd.id}`, '--yes', '--wait', 'swap');
    expect(printed).toContain(`Swap ${osd.disk?.path} (serial ${serial})`);
    await pullDisk(serial);
    await expect.poll(() => onSide('status')).toContain(`the disk ${serial} has already gone`);
    expect(await onSide('status')).not.toContain(`${osd.disk?.path} (serial ${serial})`);
    data[0] = await plug(sideNode, { sizeGiB: 12 });
    await onSide('replace', `osd.${osd.id}`, '--follow');
  });
  expect(outcome).toEqual(sound);
  expect(await cephOsd(neighbour.id)).toEqual(before);
  expect(await metadataOf(osd.id)).toMatchObject({
    bluefs_db_size: (await metadataOf(neighbour.id)).bluefs_db_size,
    device_ids: expect.stringContaining(fast.serial),
  });
  expect(must(await weightOf(osd.id), 'weight') / must(weight, 'weight')).toBeCloseTo(2, 1);
});

test('the metadata device fails, and its OSDs come back on their own data disks', async () => {
  const places = async (): Promise<object[]> =>
    (await sideOsds()).map(({ id, disk }) => ({ id, serial: disk?.serial }));
  const [before, osds] = await Promise.all([places(), sideOsds()]);
  const name = `${sideNode}:${fast.serial}`;
  await hideWrites(sideNode, must(data[0], 'data disk'));
  const outcome = await underLoad(client, async () => {
    await failDisk(fast.serial);
    // An OSD can run on for minutes with a dead database device, but does not start again.
    await kubectl('delete', 'pod', '--selector', `${labels.app}=${apps.osd},${labels.cluster}=${side}`);
    for (const { id } of osds) await until(`osd.${id} to go down`, async () => !(await cephOsd(id)).up);
    await expect
      .poll(() => onSide('why', `osd.${osds[0]?.id}`), { timeout: 30_000 })
      .toContain(`spirula replace ${name}`);
    const printed = await follow('metadata device', { 'node-1:S4EVNX0N': name }, '--cluster', side);
    expect(printed).toMatch(new RegExp(`Swap \\S+ \\(serial ${fast.serial}\\)`));

    await pullDisk(fast.serial);
    fast = await plug(sideNode, { sizeGiB: 4 });
    await expect.poll(() => onSide('status'), { timeout: 30_000 }).toMatch(/its metadata device \S+ does not exist/);
    await applyNode();
    await onSide('replace', `osd.${osds[0]?.id}`, '--follow');
  });
  expect(outcome).toEqual(sound);
  expect(await places()).toEqual(before);
  for (const { id, encrypted, metadataDisk, databaseBytes } of await sideOsds()) {
    expect({ encrypted, serial: metadataDisk?.serial }).toEqual({ encrypted: true, serial: fast.serial });
    expect(databaseBytes).toBeGreaterThan(1.9 * 2 ** 30);
    expect(await metadataOf(id)).toMatchObject({ bluefs_dedicated_db: '1' });
  }
});

test('dropped from the spec, the node waits for approval, and is then wiped', async () => {
  const proposals = async (): Promise<OsdOperation[]> =>
    (await kube.list(OsdOperation, namespace)).filter(({ spec }) => spec.proposed);
  const dropNode = async (): Promise<string> => {
    await joinSide({ nodes: [{ name: 'n1' }] });
    return until('a proposal', async () => (await proposals())[0]?.metadata.name);
  };

  await kubectl('cordon', sideNode);
  await joinSide({ config: config(), nodes: [{ name: sideNode }, { name: 'n1' }] });
  await untilReady(side, 2);
  expect(await proposals()).toEqual([]);
  await joinSide({ nodes: [{ name: 'no-such-node' }] }, { policy: { autoRemove: 'On' } });
  await untilReady(side, 2);
  expect(await proposals()).toEqual([]);
  await kubectl('uncordon', sideNode);

  await dropNode();
  await applyNode();
  await until('the proposal to be withdrawn', async () => (await proposals()).length === 0);

  const name = await dropNode();
  const { status } = await untilWaiting(name, 'AwaitingApproval');
  expect(status.forecast).toMatchObject({ verdict: 'Safe' });
  expect(await onSide('status')).toContain(`spirula approve ${name}`);
  for (const { id } of await sideOsds()) expect(await weightOf(id)).toBeGreaterThan(0);
  expect(await tracesOn(sideNode, fast)).toContain('LVM2_member');

  expect(await underLoad(client, () => onSide('approve', sideNode, '--yes'))).toEqual(sound);
  expect(await sideOsds()).toEqual([]);
  for (const disk of [fast, ...data]) expect(await tracesOn(sideNode, disk)).toEqual([]);
  for (const { uuid } of status.preview ?? [])
    expect(await shell(sideNode, 'ls -A /var/lib/rook/*/*_"$1"', uuid)).toBe('');
});

test('a database without a stated size takes as many extents as LVM has, which is fewer than the size suggests', async () => {
  for (const { serial } of [fast, ...data]) await pullDisk(serial);
  fast = await plug(sideNode, { sizeGiB: 6 });
  await plug(sideNode);
  await applyNode();
  await untilReady(side, 1);

  const figures = 'pvs --noheadings --units b --nosuffix --options pv_size,pv_free "$(realpath "$1")"';
  const [size = 0, free] = (await shell(sideNode, figures, fast.link)).trim().split(/\s+/).map(Number);
  expect(size).toBeLessThan(1535 * 4 * 2 ** 20);
  expect(free).toBe(0);
  expect(await sideOsds()).toMatchObject([{ databaseBytes: size }]);
  expect((await osdNode(side, sideNode)).status.failures ?? []).toEqual([]);
});
