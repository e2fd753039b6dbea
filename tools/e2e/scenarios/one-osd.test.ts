import { deploymentName, OsdOperation } from '@spirula/api';
import { until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { makeForeignLvmOsd, plug, shell, type TestDisk, tracesOn } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { joinSide, onSide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import {
  cephOsd,
  kube,
  kubectl,
  must,
  namespace,
  removePools,
  spirula,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
  withNoout,
} from '../src/world.ts';

let client: Client;
let own: TestDisk;
let id: number;

beforeAll(async () => {
  client = await bothPoolsOnPlainOsds();
  own = await plug(sideNode);
  await joinSide({ nodes: [{ name: sideNode, devices: [{ name: own.link }] }] });
  await untilReady(side, 1);
  await untilClean();
  ({ id } = must((await sideOsds())[0], 'OSD'));
});
afterAll(async () => {
  await removePools('data', 'coded');
  await removeSide();
});

test('an OSD is restarted, and its log is printed', async () => {
  const { upFrom } = await cephOsd(id);
  expect(await underLoad(client, () => onSide('restart', `osd.${id}`, '--yes'))).toEqual(sound);
  expect((await cephOsd(id)).upFrom).toBeGreaterThan(upFrom);
  expect(await onSide('logs', `osd.${id}`)).toContain(`osd.${id} `);
});

test("Ceph's tools work in a shell, and the OSD is back when the command has ended", async () => {
  const path = `/var/lib/ceph/osd/ceph-${id}`;
  const script = `ceph-bluestore-tool fsck --path ${path} && ceph-objectstore-tool --data-path ${path} --no-mon-config --op list-pgs; exit 7`;
  const result = await spirula('shell', `osd.${id}`, '--yes', '--cluster', side, '--', 'sh', '-c', script);
  expect(result).toMatchObject({ code: 7, stdout: expect.stringMatching(/fsck success[^]*\d\.[\da-f]+/) });
  expect(await cephOsd(id)).toMatchObject({ up: true });
});

test('a shell that nobody ends holds noout, and ends by itself', async () => {
  await untilClean();
  const outcome = await underLoad(client, async () => {
    const spec = { cluster: side, action: 'Shell', target: { osds: [id] }, seconds: 15 };
    await kube.create(OsdOperation, { metadata: { name: 'forgotten', namespace }, spec });
    await untilWaiting('forgotten', 'ShellOpen');
    expect([await withNoout(), await cephOsd(id)]).toMatchObject([[id], { up: false, in: true }]);
    await untilPhase('forgotten', 'Completed');
  });
  expect(outcome).toEqual(sound);
});

test('resume puts back a Deployment that was edited by hand, and restarts no other', async () => {
  const { upFrom } = await cephOsd(id);
  const name = deploymentName(side, id);
  const generation = (): Promise<string> => kubectl('get', 'deployment', name, '-o', 'jsonpath={.metadata.generation}');
  const pauseFor = async (edit: () => Promise<unknown>): Promise<void> => {
    const noted = (): Promise<string> => kubectl('get', 'osdcluster', side, '-o', 'jsonpath={.status.update.paused}');
    await onSide('pause', `osd.${id}`);
    await until('the pause to be noted', noted);
    await edit();
    await onSide('resume', `osd.${id}`);
    await until('the resume to be noted', async () => (await noted()) === '');
  };
  const untouched = await generation();
  await pauseFor(async () => {});
  expect(await generation()).toBe(untouched);

  await pauseFor(async () => {
    const container = { name: 'osd', command: ['sh', '-c', 'trap exit TERM; sleep 9999 & wait'], args: [] };
    await kubectl(
      'patch',
      'deployment',
      name,
      '-p',
      JSON.stringify({ spec: { template: { spec: { containers: [container] } } } }),
    );
    await until('the OSD to be down', async () => !(await cephOsd(id)).up);
  });
  await until('the OSD to be back', async () => (await cephOsd(id)).upFrom > upFrom);
});

test('a disk is wiped only if it is no OSD, is not mounted or open, and holds what was agreed to', async () => {
  const wipe = ({ serial }: TestDisk, mode = '--yes'): ReturnType<typeof spirula> =>
    spirula('disks', 'wipe', `${sideNode}:${serial}`, mode, '--cluster', side);
  const refused = (why: string): object => ({ code: 1, stderr: expect.stringContaining(why) });
  expect(await wipe(own)).toMatchObject(refused(`Ceph still has osd.${id}`));

  const used = await plug(sideNode);
  await shell(
    sideNode,
    'echo type=83 | sfdisk -q "$1"; udevadm settle; mkfs.ext4 -q "$1-part1"; mkdir /run/used; mount "$1-part1" /run/used',
    used.link,
  );
  expect(await wipe(used)).toMatchObject(refused('is mounted or in use'));
  const holder = await shell(sideNode, 'umount /run/used; sleep 600 < "$1" > /dev/null 2>&1 & echo $!', used.link);
  expect(await wipe(used)).toMatchObject(refused(`is open in the process ${holder.trim()}`));
  await shell(sideNode, 'kill "$1"', holder.trim());

  const spec = { cluster: side, action: 'Wipe', target: { node: sideNode, device: used.serial } };
  await kube.create(OsdOperation, { metadata: { name: 'unconfirmed', namespace }, spec });
  expect((await untilPhase('unconfirmed', 'Refused')).status.contents?.holds).toContain('a filesystem (ext4)');
  expect(await wipe(used)).toMatchObject({ code: 0 });
  expect(await tracesOn(sideNode, used)).toEqual([]);

  await makeForeignLvmOsd(sideNode, used.link, 9, crypto.randomUUID(), crypto.randomUUID());
  expect(await wipe(used)).toMatchObject({ code: 0, stdout: expect.stringContaining('the Ceph OSD') });
  expect(await tracesOn(sideNode, used)).toEqual([]);
});
