import { apps, ownLabels } from '@spirula/api';
import { Job, Pod } from '@spirula/kube';
import { cephImage, loadCephImageWith, runOnNode, until } from '@spirula/lab';
import { beforeAll, expect, test } from 'vitest';
import { bothPools } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { loadImageWithOldLsblk } from '../src/old-lsblk.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { outagesDuring, seamless } from '../src/outages.ts';
import {
  boots,
  ceph,
  cephCli,
  changeMain,
  clusterNamed,
  deploymentOf,
  kube,
  kubectl,
  namespace,
  osdsOf,
  succeed,
  untilClean,
  untilReady,
  untilUpdate,
  removePools,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await bothPools();
});

const pods = async (): Promise<string[]> =>
  (await kube.list(Pod, namespace, ownLabels('main', apps.osd))).map(({ metadata }) => metadata.uid);

test('a change that no OSD feels restarts nothing', async () => {
  const before = await pods();
  await changeMain({ resources: { 'osd-nvme': { requests: { cpu: '1' } } } });
  await untilUpdate('UpToDate');
  expect(await pods()).toEqual(before);
  await changeMain({ resources: null });
});

test('an image that cannot be pulled, or holds an older Ceph, restarts nothing', async () => {
  const before = await pods();
  await changeMain({ image: 'lab.local/ceph:absent' });
  expect((await untilUpdate('ImageCheckFailed')).message).toContain('its image cannot be pulled');
  await changeMain({ image: await loadCephImageWith('/usr/bin/ceph-osd', '#!/bin/sh\necho ceph version 19.2.3\n') });
  expect((await untilUpdate('DowngradeRefused')).message).toMatch(/has Ceph 19.2.3, but OSDs have run 20/);
  await changeMain({ image: null });
  await untilReady('main', 6);
  expect(await pods()).toEqual(before);
});

test('a pod that would not be admitted or scheduled, or has an old lsblk, restarts nothing', async () => {
  const before = await pods();
  const cores = Number(await kubectl('get', 'node', 'n1', '-o=jsonpath={.status.allocatable.cpu}'));
  // One such OSD would fit a node, and each node has two.
  await changeMain({ resources: { osd: { requests: { cpu: `${cores * 600}m` } } } });
  expect((await untilUpdate('Unschedulable')).message).toContain('insufficient cpu');
  await changeMain({ resources: null, priorityClassName: 'absent' });
  expect((await untilUpdate('PodRefused')).message).toContain('no PriorityClass with name absent');
  await changeMain({ priorityClassName: null, image: await loadImageWithOldLsblk() });
  expect((await untilUpdate('ImageUnusable')).message).toContain('unknown column');
  await changeMain({ image: null });
  await untilReady('main', 6);
  expect(await pods()).toEqual(before);
  await expect.poll(() => kube.list(Job, namespace, ownLabels('main', apps.imageCheck))).toEqual([]);
});

test('a node that cannot pull the image keeps its OSDs running, and the others are updated', async () => {
  const image = await loadCephImageWith('/usr/bin/unused', '');
  await runOnNode('n1', ['ctr', '-n', 'k8s.io', 'images', 'remove', image]);
  const before = await boots();
  await changeMain({ image });
  const left = await until(
    'only n1 to be left',
    async () => {
      const update = await untilUpdate('NodeCheckFailed');
      return update.outdated === 2 && update;
    },
    { timeoutMs: 600_000 },
  );
  expect(left).toMatchObject({ message: expect.stringMatching(/on n1.*cannot be pulled/) });
  const unchanged = [...(await boots())].filter(([id, epoch]) => epoch === before.get(id)).map(([id]) => id);
  const onN1 = (await osdsOf('main')).filter(({ node }) => node === 'n1').map(({ id }) => id);
  expect(new Set(unchanged)).toEqual(new Set(onN1));
  await changeMain({ image: null });
  await untilReady('main', 6);
});

test('a broken image halts after one wave, and restoring the image heals it', async () => {
  const script = `#!/bin/sh\n[ "$1" = --version ] && exec echo '${await cephCli('--version')}'\nexit 7\n`;
  const broken = await loadCephImageWith('/usr/bin/ceph-osd', script);
  const before = await boots();
  const update = async (): Promise<void> => {
    await changeMain({ image: broken });
    const { message, outdated } = await untilUpdate('UpdateHalted');
    const down = (await ceph.osdMap()).osds.filter(({ up }) => !up).map(({ id }) => id);
    expect(message).toMatch(new RegExp(`wave 1, because osd.(${down.join('|')}) stays down: it exited with 7`));
    expect(outdated).toBe(4);
    await expect
      .poll(() => succeed('status', '--cluster=main'), { timeout: 10_000 })
      .toContain('Stalled (UpdateHalted)');
    expect((await clusterNamed('main')).status.image).toBe(cephImage);
    await changeMain({ image: null });
    await untilReady('main', 6);
  };
  expect(await underLoad(client, async () => expect(await outagesDuring(update)).toEqual(seamless))).toEqual(sound);
  expect([...(await boots())].filter(([id, epoch]) => epoch !== before.get(id))).toHaveLength(2);
});

test('an OSD under a pool with no copy to spare is named, and goes last, by an override', async () => {
  await cephCli('osd', 'pool', 'create', 'lone', '1', '1', '--size', '2');
  await cephCli('osd', 'pool', 'set', 'lone', 'min_size', '2');
  await untilClean();
  const { acting } = JSON.parse(await cephCli('osd', 'map', 'lone', 'any', '-f', 'json')) as { acting: number[] };
  const before = await boots();
  const tolerations = [{ key: 'storage', operator: 'Exists' }];
  const update = async (): Promise<void> => {
    await changeMain({ placement: { osd: { tolerations } }, resources: { osd: { requests: { cpu: '0.01' } } } });
    await until('only those two to be left', async () => {
      const { state, outdated } = await untilUpdate('NotOkToStop');
      return state === 'Stalled' && outdated === 2;
    });
    expect((await untilUpdate('NotOkToStop')).message).toContain(
      'the pool lone (size 2, min_size 2) has no copy to spare',
    );
    expect([...(await boots())].filter(([id, epoch]) => epoch === before.get(id)).map(([id]) => id)).toEqual(
      acting.toSorted((a, b) => a - b),
    );
    await changeMain({ policy: { stopAnyway: acting } });
    await untilReady('main', 6);
  };
  const watched = async (): Promise<void> => {
    const outages = await outagesDuring(update);
    expect({ ...outages, belowMinSize: outages.belowMinSize.length }).toEqual({ ...seamless, belowMinSize: 1 });
  };
  expect(await underLoad(client, watched)).toEqual(sound);
  expect((await deploymentOf('main', acting[0] ?? 0)).spec.template.spec).toMatchObject({
    tolerations,
    containers: [{ resources: { requests: { cpu: '10m' } } }],
  });
  await removePools('lone');
  await changeMain({ policy: null });
});
