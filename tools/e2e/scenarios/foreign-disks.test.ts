import { randomUUID } from 'node:crypto';
import { reconcileStatusOf } from '@spirula/api';
import { apply, plugDisk, pullDisk, runOnNode, until } from '@spirula/lab';
import { beforeAll, expect, test } from 'vitest';
import { baseline, newSerial, osdOn, serialOf } from '../src/baseline.ts';
import { contentsOf, makeForeignLvmOsd, makeForeignOsd, plug, shell, type TestDisk } from '../src/disks.ts';
import {
  ceph,
  cephCli,
  cephOsd,
  deploymentOf,
  kubectl,
  must,
  osdNode,
  osdsOf,
  requestReplace,
  spirula,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
} from '../src/world.ts';

const node = 'n2';
const otherCluster = randomUUID();
const foreign: (TestDisk & { reason: RegExp; contents: string })[] = [];
let replacedId: number;

async function reasonFor(serial: string): Promise<string | undefined> {
  const { disks } = JSON.parse((await spirula('disks', node, '-o', 'json')).stdout) as {
    disks: { serial?: string; use: string; reason: string }[];
  };
  return disks.find((disk) => disk.serial === serial && disk.use === 'skip')?.reason;
}

async function expectUntouched(): Promise<void> {
  for (const disk of foreign) {
    await expect.poll(() => reasonFor(disk.serial), { timeout: 60_000 }).toMatch(disk.reason);
    expect(await contentsOf(node, disk)).toBe(disk.contents);
  }
}

beforeAll(async () => {
  await baseline();
  replacedId = (await osdOn(node)).id;
  const kinds: [RegExp, (link: string) => Promise<unknown>][] = [
    [/filesystem \(ext4\)/, (link) => runOnNode(node, ['mkfs.ext4', '-q', link])],
    [/gpt partition table/, (link) => runOnNode(node, ['sfdisk', '-q', link], 'label: gpt\n')],
    [
      /Ceph OSD that this OsdCluster does not run/,
      (link) => makeForeignOsd(node, link, replacedId, randomUUID(), otherCluster),
    ],
    // ceph-volume's own rollback would zap these two: they carry the ids of the prepares that fail below.
    [
      /Ceph OSD that this OsdCluster does not run/,
      (link) => makeForeignLvmOsd(node, link, replacedId, randomUUID(), otherCluster),
    ],
    [
      /Ceph OSD that this OsdCluster does not run/,
      (link) => makeForeignLvmOsd(node, link, 6, randomUUID(), otherCluster),
    ],
    // udev sees nothing on this one. Only the Job's own reading finds the OSD.
    [
      /prepare Job refused it: .* a copy of its label at 1 GiB/,
      async (link) => {
        await makeForeignOsd(node, link, 0, randomUUID(), otherCluster);
        await shell(node, 'dd if=/dev/zero of="$1" bs=4096 count=1 conv=fsync', link);
        // udev misses a write that ends while it is still probing the one before.
        await runOnNode(node, ['udevadm', 'trigger', '--settle', link]);
      },
    ],
  ];
  // The spec takes every blank disk, so they are filled under a pause.
  await spirula('pause');
  for (const [reason, fill] of kinds) {
    const disk = await plug(node);
    await fill(disk.link);
    foreign.push({ ...disk, reason, contents: await contentsOf(node, disk) });
  }
  await spirula('resume');
});

test('disks that hold something are left alone, each with its reason', async () => {
  await expectUntouched();
  expect((await ceph.osdMap()).osds).toHaveLength(6);
});

test("blank disks that are workloads' volumes are left alone", async ({ onTestFinished }) => {
  await spirula('pause');
  const [direct, linked, mapped] = [await plug(node), await plug(node), await plug(node)];
  await shell(node, 'mkdir -p /tmp/disks && ln -s "$1" /tmp/disks/linked', linked.link);
  const loop = (await runOnNode(node, ['losetup', '--find', '--show', mapped.link])).trim();
  onTestFinished(async () => {
    await runOnNode(node, ['losetup', '--detach', loop]);
    for (const { serial } of [direct, linked, mapped]) await pullDisk(serial);
    await kubectl('delete', 'persistentvolumes', 'direct', 'linked');
    await shell(node, 'rm -r /tmp/disks');
  });
  const here = { key: 'kubernetes.io/hostname', operator: 'In', values: [node] };
  const volumeAt = (name: string, path: string): object => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '6Gi' },
      volumeMode: 'Block',
      local: { path },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [here] }] } },
    },
  });
  await apply(volumeAt('direct', direct.link), volumeAt('linked', '/tmp/disks/linked'));
  await spirula('resume');

  const expectReason = ({ serial }: TestDisk, reason: RegExp): Promise<void> =>
    expect.poll(() => reasonFor(serial), { timeout: 180_000 }).toMatch(reason);
  await expectReason(direct, /PersistentVolume direct/);
  await expectReason(linked, /prepare Job refused it: .*PersistentVolume linked/);
  await expectReason(mapped, /prepare Job refused it: .*held by \/dev\/loop/);
  expect((await ceph.osdMap()).osds).toHaveLength(6);
});

test('a node whose prepare fails is reported, leaks no id, and holds up no other', async () => {
  const faulty = await plug(node, { faulty: true });
  const failed = await until('the prepare to fail', async () =>
    (await osdNode('main', node)).status.failures?.find(({ kind }) => kind === 'Failed'),
  );
  await expect.poll(() => cephCli('osd', 'ls')).toBe('0\n1\n2\n3\n4\n5');
  expect((await spirula('events')).stdout).toMatch(/node\.id-freed +osd\.6 /);
  expect(await cephCli('auth', 'ls')).not.toContain('osd.6');
  expect(failed.log).toMatch(/Input\/output error/);
  expect((await spirula('why', `${node}:${faulty.serial}`)).stdout).toMatch(
    /is not used: its prepare failed.*\nThe end of the prepare log:/,
  );

  const good = await plug('n3');
  const added = await until('an OSD on n3', async () =>
    (await osdsOf('main')).find(({ disk, state }) => disk?.serial === good.serial && state === 'Up'),
  );
  expect(reconcileStatusOf((await osdNode('main', node)).status)?.reason).toMatch(/PrepareFailed|Preparing/);
  await pullDisk(faulty.serial);
  await expectUntouched();

  // The new OSD is purged by hand, and its id goes to a stranger. Its Deployment must not start it again.
  const { id } = added;
  await ceph.mark(id, 'out');
  await spirula('pause', `osd.${id}`);
  await kubectl('scale', 'deployment', `spirula-main-osd-${id}`, '--replicas=0');
  await until('the purge', () => cephCli('osd', 'purge', String(id)), { everyMs: 1000 });
  await cephCli('osd', 'new', randomUUID(), String(id));
  await kubectl('scale', 'deployment', `spirula-main-osd-${id}`, '--replicas=1');
  await spirula('resume', `osd.${id}`);
  await until('it to be held at zero', async () => (await deploymentOf('main', id)).spec.replicas === 0);
  await expect
    .poll(async () => (await spirula('why', `osd.${id}`)).stdout, { timeout: 30_000 })
    .toMatch(/no longer has .* so it is not started/);
  await kubectl('delete', 'deployment', `spirula-main-osd-${id}`);
  await cephCli('osd', 'purge', String(id), '--force');
  await pullDisk(good.serial);
  await untilReady('main', 6);
});

test('a faulty new disk costs neither the id nor the foreign OSD with that id, and the old disk is never taken', async () => {
  const osd = must(
    (await osdsOf('main')).find(({ id }) => id === replacedId),
    'OSD to replace',
  );
  await untilClean();
  const name = await requestReplace(osd.id);
  await untilPhase(name, 'ReadyForSwap');
  expect(await spirula('replace', `osd.${osd.id}`, '--cancel')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Too late to cancel'),
  });

  // Blank, as a dying disk can appear to be.
  await shell(node, 'blkdiscard -z -l 4096 -o 1G -f "$1"; wipefs --all "$1"', must(osd.disk, 'disk').path);
  await expect
    .poll(async () => (await osdNode('main', node)).status.inventory?.find(({ id }) => id === osd.disk?.id), {
      timeout: 30_000,
    })
    .not.toHaveProperty('signature');
  expect(await reasonFor(serialOf(osd))).toMatch(/it was replaced/);

  const faulty = await plug(node, { faulty: true });
  const { status } = await untilWaiting(name, 'NewDiskFailed');
  expect(status.steps?.map(({ message }) => message).join('\n')).toContain(
    `Freeing the id of osd.${osd.id} from the failed prepare`,
  );
  await pullDisk(faulty.serial);
  await plugDisk(node, newSerial());
  await untilPhase(name, 'Completed');

  expect(await cephOsd(osd.id)).toMatchObject({ up: true, in: true });
  expect((await ceph.osdMap()).osds).toHaveLength(6);
  expect(await reasonFor(serialOf(osd))).toMatch(/it was replaced/);
  await pullDisk(serialOf(osd));
  await expectUntouched();
});
