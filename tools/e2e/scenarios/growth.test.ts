import { setTimeout as sleep } from 'node:timers/promises';
import { OsdOperation } from '@spirula/api';
import { addPlainOsd, addPlainOsds, ask, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { createErasurePool } from '../src/baseline.ts';
import { Client } from '../src/client.ts';
import { plug } from '../src/disks.ts';
import { leftovers } from '../src/leftovers.ts';
import { layoutOf, watchingPgs, writeObjects } from '../src/movement.ts';
import { joinSide, onSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import {
  ceph,
  cephCli,
  kube,
  kubectl,
  must,
  namespace,
  patchSpec,
  untilOperation,
  untilPhase,
  untilReady,
  untilWaiting,
  weightOf,
  withoutRecovery,
} from '../src/world.ts';

const pace = 2;
const inThreeDays = new Date(Date.now() + 3 * 86_400_000).toLocaleDateString('en-US', {
  weekday: 'short',
  timeZone: 'UTC',
});
const storage = { nodes: [{ name: sideNode, useAllDevices: true }] };
let client: Client;
let doomed: number;

const fillOf = (id: number): Promise<string> =>
  until('a Fill', async () => {
    const operations = await kube.list(OsdOperation, namespace);
    return operations.find(
      ({ spec, status }) =>
        spec.action === 'Fill' && status.phase !== 'Completed' && status.kept?.some((osd) => osd.id === id),
    )?.metadata.name;
  });

beforeAll(async () => {
  await addPlainOsds();
  doomed = await addPlainOsd('plain-d');
  await until('the fourth OSD', () => weightOf(doomed));
  await cephCli('osd', 'crush', 'reweight-subtree', 'default', '0.024');
  // The balancer would move PGs of its own accord, at any hour.
  await cephCli('balancer', 'off');
  await Promise.all([cephCli('osd', 'pool', 'create', 'data', '32'), createErasurePool('coded')]);
  await layoutOf();
  client = await Client.open('data', 'coded');
  await client.write(40);
  await writeObjects('data', 280, '1M');
});

test('a new node is filled at a pace of 2 and only in a window, while a failed disk recovers at once', async () => {
  const before = await layoutOf();
  await Promise.all([plug(sideNode), plug(sideNode)]);
  await joinSide(storage, { policy: { pace, windows: [inThreeDays], fillDelaySeconds: 5 } });
  await untilReady(side, 2);
  const ids = (await sideOsds()).map(({ id }) => id);
  const name = await fillOf(must(ids[0], 'OSD'));
  const { status } = await untilWaiting(name, 'OutsideWindow');
  expect(status).toMatchObject({ kept: ids.map((id) => ({ id })), forecast: { osds: ids, verdict: 'Safe' } });
  expect(await onSide('status')).toContain('will move');
  await sleep(5000);
  expect(await layoutOf()).toEqual(before);

  await ask({ do: 'stop', name: 'plain-d' });
  await ceph.mark(doomed, 'out');
  const recovered = await layoutOf();
  expect([...recovered.values()].flat().filter((id) => [doomed, ...ids].includes(id))).toEqual([]);
  await untilWaiting(name, 'OutsideWindow');

  const { moving } = await watchingPgs(async () => {
    // A small PG can move between two reports, so the first ones are kept from finishing.
    await withoutRecovery(async () => {
      await patchSpec('osdcluster', side, { policy: { windows: ['Mon-Sun'] } });
      await untilWaiting(name, 'Pacing');
      await sleep(8000);
    });
    await untilPhase(name, 'Completed');
    await layoutOf();
  });
  expect(moving).toBe(pace);
  expect([...(await layoutOf()).values()].flat()).toEqual(expect.arrayContaining(ids));
  expect(await Promise.all(ids.map(weightOf))).toEqual(ids.map(() => expect.closeTo(0.006, 3)));
  expect(await leftovers()).toEqual([`osd.${doomed} is not up and in`, 'the balancer is off']);
  const { acknowledged, intact } = await client.verify();
  expect(intact).toBe(acknowledged);
});

test('plan names the restarts and the movement, and a refill waits for its window too', async () => {
  const { id } = must((await sideOsds())[0], 'OSD');
  await patchSpec('osdcluster', side, { suspend: true });
  await plug(sideNode);
  const live = JSON.parse(await kubectl('get', 'osdcluster', side, '-o', 'json')) as { spec: object };
  const planOf = async (spec: object): Promise<unknown> =>
    JSON.parse(
      await run(['spirula', 'plan', '-f', '-', '-o', 'json'], {
        input: JSON.stringify({ ...live, spec: { ...live.spec, ...spec } }),
      }),
    );
  await expect
    .poll(() => planOf({}), { timeout: 60_000 })
    .toMatchObject({ restarts: [], fillBytes: expect.toSatisfy((bytes: number) => bytes > 0) });
  expect(await planOf({ labels: { osd: { tier: 'cold' } } })).toMatchObject({
    restarts: [{ osd: id, changes: ['metadata'] }, { changes: ['metadata'] }],
  });

  // The blank disk is kept for the OSD that is being replaced.
  await patchSpec('osdcluster', side, {
    suspend: null,
    storage: { nodes: [{ name: sideNode, deviceFilter: '^none' }] },
    policy: { pace: null, windows: [inThreeDays] },
  });
  const view = await onSide('replace', `osd.${id}`, '--yes', '--now', '--wait', 'swap', '-o', 'json');
  const drained = await layoutOf();
  await patchSpec('osdcluster', side, { storage });
  await untilPhase((JSON.parse(view) as { name: string }).name, 'Completed');
  const name = await fillOf(id);
  await untilWaiting(name, 'OutsideWindow');
  expect(await layoutOf()).toEqual(drained);

  await onSide('resume', name, '--now');
  await untilOperation(name, 'done', ({ phase }) => phase === 'Completed');
  expect([...(await layoutOf()).values()].flat()).toContain(id);
});
