import { addPlainOsds } from '@spirula/lab';
import { randomUUID } from 'node:crypto';
import { annotations, deploymentName, OsdNode, osdSelector, recordOf } from '@spirula/api';
import { Pod, retryOnConflict } from '@spirula/kube';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { contentsOf, makeForeignOsd, plug, shell } from '../src/disks.ts';
import { applySide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import { deploymentOf, kube, kubectl, must, namespace, osdNode, spirula, untilReady } from '../src/world.ts';

beforeAll(addPlainOsds);
afterEach(removeSide);

const onSide = async (...args: string[]): Promise<string> => (await spirula(...args, '--cluster', side)).stdout;
const everyDisk = { nodes: [{ name: sideNode, useAllDevices: true }] };
const patiently = { timeout: 180_000 };

test('wiped disks are taken, and one with data of an unknown format only once a person says so', async () => {
  const [unknown, oldVolume, oldOsd] = [await plug(sideNode), await plug(sideNode), await plug(sideNode)];
  await shell(sideNode, 'printf SPDKBLOB | dd of="$1" conv=fsync', unknown.link);
  await shell(sideNode, 'vgcreate old "$1"; vgremove old; pvremove "$1"', oldVolume.link);
  await makeForeignOsd(sideNode, oldOsd.link, 0, randomUUID(), randomUUID());
  const eraseLabels = 'for at in 0 1G; do blkdiscard -z -l 4096 -o $at -f "$1"; done; udevadm trigger --settle "$1"';
  await shell(sideNode, eraseLabels, oldOsd.link);
  const contents = await contentsOf(sideNode, unknown);

  await applySide(everyDisk);
  await untilReady(side, 2);
  const name = `${sideNode}:${unknown.serial}`;
  await expect.poll(() => onSide('why', name), patiently).toContain(`run "spirula disks reuse ${name}"`);
  expect(await contentsOf(sideNode, unknown)).toBe(contents);

  expect(await onSide('disks', 'reuse', name)).toContain('will be overwritten');
  await untilReady(side, 3);
});

test('a record that knows its disk only by a kernel name is corrected from the label, and the OSD runs on', async () => {
  const { serial } = await plug(sideNode);
  await applySide(everyDisk);
  await untilReady(side, 1);
  const { id, disk } = must((await sideOsds())[0], 'OSD');
  const podsOf = async (): Promise<string[]> =>
    (await kube.list(Pod, namespace, osdSelector(side, id))).map(({ metadata }) => metadata.uid);
  const pods = await podsOf();

  await onSide('pause');
  const stale = { id: 'path:sdz', path: '/dev/sdz' };
  const record = JSON.stringify({ ...recordOf(await deploymentOf(side, id)), disk: stale });
  await kubectl('annotate', '--overwrite', 'deployment', deploymentName(side, id), `${annotations.osd}=${record}`);
  await retryOnConflict(async () => {
    const node = await osdNode(side, sideNode);
    await kube.setStatus(OsdNode, node, { osds: node.status.osds?.map((osd) => ({ ...osd, disk: stale })) });
  });
  await onSide('resume');

  await expect.poll(async () => recordOf(await deploymentOf(side, id))?.disk, patiently).toEqual(disk);
  await expect.poll(() => onSide('why', `${sideNode}:${serial}`), patiently).toContain(`holds osd.${id}`);
  expect(await podsOf()).toEqual(pods);
});
