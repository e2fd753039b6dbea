import { setTimeout as sleep } from 'node:timers/promises';
import { annotations, apps, OsdOperation, osdSelector, ownLabels } from '@spirula/api';
import { allPgs } from '@spirula/ceph/fixtures';
import { Pod } from '@spirula/kube';
import { ask, until } from '@spirula/lab';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { bothPools, osdOn } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { holdMapping } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { needs } from '../src/witness.ts';
import {
  ceph,
  cephCli,
  cephOsd,
  deploymentOf,
  destroysOf,
  kube,
  kubectl,
  namespace,
  requestRemove,
  requestReplace,
  spirula,
  succeed,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
  weightOf,
  whileDown,
  withoutRecovery,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await bothPools({ encrypted: true });
});
afterEach(async () => {
  await untilReady('main', 6);
  await untilClean();
});

test('keeps the OSD running while PGs recover, whatever safe-to-destroy says, and a cancel marks it in', async ({
  annotate,
}) => {
  const { id, uuid } = await osdOn('n2');
  await withoutRecovery(async () => {
    const name = await requestReplace(id);
    await untilWaiting(name, 'Recovering');
    let cephSaidSafe = 0;
    for (let look = 0; look < 40; look++) {
      await sleep(500);
      expect((await allPgs(ceph)).pg_stats.some((pg) => needs(id, pg))).toBe(true);
      expect((await deploymentOf('main', id)).spec.replicas).toBe(1);
      expect(await cephOsd(id)).toMatchObject({ up: true, in: false });
      if ((await ceph.safeToDestroy(id)) === 'Safe') cephSaidSafe++;
    }
    await annotate(`Ceph called the OSD safe to destroy in ${cephSaidSafe} of 40 looks`);
    expect(await spirula('replace', `osd.${id}`, '--cancel')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('as it was before'),
    });
  });
  expect(await cephOsd(id)).toMatchObject({ uuid, up: true, in: true });
});

test('a cancel while dm-crypt is being closed waits for that pod, then brings the OSD back', async () => {
  const { id, uuid } = await osdOn('n1');
  const destroys = destroysOf(id);
  // Something on the node has the mapping open, so the close cannot succeed and the destroy cannot begin.
  const letGo = await holdMapping('n1', uuid);
  const name = await requestReplace(id);
  expect((await untilWaiting(name, 'CloseFailed')).status.waiting?.message).toMatch(/still in use/);

  const closePods = (): Promise<Pod[]> => kube.list(Pod, namespace, ownLabels('main', apps.cryptClose));
  await until(
    'the next crypt-close pod',
    async () => (await closePods()).some(({ status }) => status.phase === 'Pending'),
    { everyMs: 50 },
  );
  await kubectl('patch', 'osdoperation', name, '--type=merge', '-p', '{"spec":{"cancel":true}}');
  await letGo();
  await until('the OSD to be scaled up', async () => (await deploymentOf('main', id)).spec.replicas === 1, {
    everyMs: 20,
  });
  expect(await closePods()).toEqual([]);

  await untilPhase(name, 'Cancelled');
  expect(await cephOsd(id)).toMatchObject({ uuid, up: true, in: true });
  expect(destroysOf(id)).toBe(destroys);
  const { acknowledged, intact } = await client.verify();
  expect(intact).toBe(acknowledged);
});

test('an OSD that turns unsafe after it was stopped is not destroyed, and a cancel leaves it out, as it began', async () => {
  const [{ id, uuid }, other] = [await osdOn('n1'), await osdOn('n2')];
  const [destroys, weight] = [destroysOf(id), await weightOf(id)];
  const outcome = await underLoad(client, async () => {
    await ceph.mark(id, 'out');
    const letGo = await holdMapping('n1', uuid);
    const name = await requestRemove(id, { keepData: true });
    await untilPhase(name, 'Closing');
    await whileDown(other.id, async () => {
      await letGo();
      await untilPhase(name, 'Verifying');
      await sleep(5000);
      expect((await untilWaiting(name, 'Recovering')).status.phase).toBe('Verifying');
      await succeed('remove', `osd.${id}`, '--cancel');
    });
    expect(await cephOsd(id)).toMatchObject({ uuid, up: true, in: false });
    await ceph.mark(id, 'in');
    await untilReady('main', 6);
  });
  expect(outcome).toEqual(sound);
  expect([destroysOf(id), await weightOf(id)]).toEqual([destroys, weight]);
});

test('deleting an operation cancels it, and an OSD that was out before stays out', async () => {
  const { id } = await osdOn('n3');
  await withoutRecovery(async () => {
    await ceph.mark(id, 'out');
    const name = await requestReplace(id);
    await untilWaiting(name, 'Recovering');
    await kubectl('delete', 'osdoperation', name);
    expect(await kube.get(OsdOperation, namespace, name)).toBeUndefined();
    expect((await deploymentOf('main', id)).metadata.annotations).not.toHaveProperty([annotations.heldBy]);
    expect(await cephOsd(id)).toMatchObject({ up: true, in: false });
    await ceph.mark(id, 'in');
  });
});

test('without a manager it waits and says so, and can still be cancelled', async () => {
  const { id } = await osdOn('n2');
  await withoutRecovery(async () => {
    const name = await requestReplace(id);
    await untilWaiting(name, 'Recovering');
    await ask({ do: 'stop', name: 'ceph-mgr' });
    try {
      expect((await untilWaiting(name, 'CephUnreachable')).status.waiting?.message).toContain(
        'to the manager failed with ETIMEDOUT',
      );
      expect((await spirula('replace', `osd.${id}`, '--cancel')).code).toBe(0);
    } finally {
      await ask({ do: 'resume', name: 'ceph-mgr' });
    }
  });
  expect(await cephOsd(id)).toMatchObject({ up: true, in: true });
  await until('the manager', () => cephCli('pg', 'stat'));
});

test('a paused OSD is left alone until it is resumed', async () => {
  const { id } = await osdOn('n3');
  const { name: deployment } = (await deploymentOf('main', id)).metadata;
  expect((await spirula('pause', `osd.${id}`)).code).toBe(0);
  await kubectl('scale', 'deployment', deployment, '--replicas=0');
  const name = await requestReplace(id);
  await untilWaiting(name, 'Paused');
  await until('its pod to go', async () => (await kube.list(Pod, namespace, osdSelector('main', id))).length === 0);
  expect(await cephOsd(id)).toMatchObject({ in: true });
  expect((await deploymentOf('main', id)).spec.replicas).toBe(0);

  // Its Deployment goes too, and is made again from the OsdNode.
  await kubectl('delete', `osdoperation/${name}`, `deployment/${deployment}`);
  expect((await spirula('resume', `osd.${id}`)).code).toBe(0);
  await until(
    'it to be up',
    async () => (await deploymentOf('main', id)).spec.replicas === 1 && (await cephOsd(id)).up,
  );
});
