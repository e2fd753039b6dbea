import { setTimeout as sleep } from 'node:timers/promises';
import { type Forecast, OsdOperation, reconcileStatusOf } from '@spirula/api';
import { allPgs } from '@spirula/ceph/fixtures';
import { until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { bothPools, osdOn } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { leftovers, sound, underLoad } from '../src/leftovers.ts';
import { layoutOf, trimPgLogs } from '../src/movement.ts';
import {
  amend,
  ceph,
  cephCli,
  holdPod,
  kube,
  kubectl,
  must,
  namespace,
  osdsOf,
  requestRemove,
  requestReplace,
  spirula,
  succeed,
  untilClean,
  untilOperation,
  untilPhase,
  untilWaiting,
  weightOf,
  withoutRecovery,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await bothPools();
});
afterAll(() => setPolicy(null));

const setPolicy = (policy: object | null): Promise<string> =>
  kubectl('patch', 'osdcluster', 'main', '--type=merge', '-p', JSON.stringify({ spec: { policy } }));

/** All that a refusal must leave as it is. */
async function layout(): Promise<object> {
  const { osds } = await ceph.osdMap();
  const versions = await kubectl('get', 'deployments', '-o', 'jsonpath={.items[*].metadata.resourceVersion}');
  return { osds, weights: await Promise.all(osds.map(({ id }) => weightOf(id))), versions };
}

async function cancel(name: string): Promise<void> {
  await amend(name, { cancel: true });
  await untilPhase(name, 'Cancelled');
}

test('removing one of three hosts under a three-copy rule is refused', async () => {
  const before = await layout();
  for (const mode of ['--dry-run', '--yes']) {
    expect(await spirula('remove', '--node', 'n2', mode)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the pool data has room for 2 of 3'),
    });
  }
  expect(await layout()).toEqual(before);
});

test('a removal that does not fit is refused', async () => {
  // Enough that the fullest OSD grows by more than the forecast's rounding, however a host's PGs are split.
  await run(['rados', '-p', 'data', 'bench', '120', 'write', '-b', '1M', '--max-objects', '150', '--no-cleanup']);
  const { id } = await osdOn('n2');
  const ends = await until('the statistics to show it', async () => {
    const { forecast } = JSON.parse(await succeed('remove', `osd.${id}`, '--dry-run', '-o', 'json')) as {
      forecast: Forecast;
    };
    const now = Math.max(...(await ceph.usage()).values().map(({ used, total }) => used / total));
    const after = must(forecast.fullest, 'fullest OSD').percent / 100;
    return after > now + 0.003 && { now, after };
  });
  onTestFinished(async () => {
    await cephCli('osd', 'set-backfillfull-ratio', '0.9');
    await run(['rados', '-p', 'data', 'cleanup']);
  });
  await cephCli('osd', 'set-backfillfull-ratio', ((ends.now + ends.after) / 2).toFixed(4));
  const before = await layout();
  expect(await spirula('remove', `osd.${id}`, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/does not fit.* would be [\d.]+% full/),
  });
  expect(await layout()).toEqual(before);
});

test('of two removals that are safe alone and unsafe together, one is refused', async () => {
  const ids = (await osdsOf('main')).filter(({ node }) => node === 'n3').map(({ id }) => id);
  for (const id of ids) expect(await succeed('remove', `osd.${id}`, '--dry-run')).toMatch(/Verdict: +Safe/);
  // Under a pace, nothing in Ceph's map tells the second of the first.
  const names = await Promise.all(ids.map((id) => requestRemove(id, { pace: 1 })));
  const judged = await Promise.all(
    names.map((name) => untilOperation(name, 'judged', ({ forecast }) => forecast !== undefined)),
  );
  const [begun, refused] = ['Draining', 'Refused'].map((phase) =>
    must(
      judged.find(({ status }) => status.phase === phase),
      phase,
    ),
  );
  expect(refused?.status.forecast).toMatchObject({ verdict: 'CannotDrain', counted: [begun?.metadata.name] });
  await cancel(begun?.metadata.name ?? '');
  await expect.poll(() => leftovers(), { timeout: 30_000 }).toEqual([]);
  await untilClean();
});

test('a drain that is held up is Stalled with the cause, and one in another failure domain waits its turn', async () => {
  await setPolicy({ stallSeconds: 5 });
  const [first, second] = [await osdOn('n2'), await osdOn('n3')];
  await withoutRecovery(async () => {
    const name = await requestRemove(first.id);
    const { status } = await untilWaiting(name, 'NoProgress');
    expect(reconcileStatusOf(status)).toMatchObject({
      state: 'Stalled',
      message: expect.stringContaining('norecover flag is set'),
    });
    expect(status.progress?.bytesLeft).toBeGreaterThan(0);

    const before = await layout();
    const queued = await requestReplace(second.id);
    expect((await untilWaiting(queued, 'WaitingForTurn')).status.waiting?.message).toContain('host n2');
    expect(await layout()).toEqual(before);
    await cancel(name);
    await untilPhase(queued, 'Draining');
    await cancel(queued);
  });
  await setPolicy(null);
  await untilClean();
});

test('a paced drain moves few PGs at once, can be paused, leaves none for the out, and is cancelled while stopping', async () => {
  const pace = 4;
  const { id } = await osdOn('n2');
  const weight = await weightOf(id);
  let most = 0;
  let estimated = false;
  const outcome = await underLoad(client, async () => {
    const view = await succeed('remove', `osd.${id}`, '--yes', '--pace', String(pace), '--wait', 'none', '-o', 'json');
    const { name } = JSON.parse(view) as { name: string };
    const statusOf = async (): Promise<OsdOperation['status']> =>
      must(await kube.get(OsdOperation, namespace, name), name).status;
    // The pod's finalizer keeps the operation from going further than Stopping.
    const releasePod = await holdPod(id);

    await untilWaiting(name, 'Pacing');
    await succeed('pause', name);
    await untilWaiting(name, 'Paused');
    const paused = await layoutOf();
    expect((await ceph.osdMap()).flags).not.toContain('norebalance');
    expect(JSON.parse(await cephCli('balancer', 'status', '-f', 'json'))).toMatchObject({ active: true });
    await sleep(5000);
    expect(await layoutOf()).toEqual(paused);
    const countMoving = async (): Promise<number> => {
      const { pg_stats } = await allPgs(ceph);
      most = Math.max(most, pg_stats.filter(({ state }) => /backfill|recover|degraded/.test(state)).length);
      return most;
    };
    // A small PG can move between two reports, so one batch is kept from finishing.
    await withoutRecovery(async () => {
      await succeed('resume', name);
      await until('a PG to be moving', async () => (await countMoving()) > 0);
      await sleep(5000);
      await countMoving();
    });

    await until('the drain to end', async () => {
      await countMoving();
      const { phase, progress } = await statusOf();
      estimated ||= progress?.finishAt !== undefined;
      return phase === 'Stopping';
    });
    expect((await statusOf()).forecast?.pgs).toBeGreaterThan(2 * pace);
    await amend(name, { cancel: true });
    await untilPhase(name, 'Cancelling');
    await releasePod();
    await untilPhase(name, 'Cancelled');
  });
  expect(outcome).toEqual(sound);
  expect({ estimated, weight: await weightOf(id) }).toEqual({ estimated: true, weight });
  expect(most).toBeLessThanOrEqual(pace);
});

test('a pause holds the backfill of a drain without a pace, and sets no flag', async () => {
  await trimPgLogs('data', 'coded');
  const { id } = await osdOn('n3');
  const before = await layoutOf();
  const name = await withoutRecovery(async () => {
    const draining = await requestReplace(id);
    await untilWaiting(draining, 'Recovering');
    await succeed('pause', draining);
    await untilWaiting(draining, 'Paused');
    return draining;
  });
  expect((await ceph.osdMap()).flags).not.toContain('norebalance');
  expect([...(await layoutOf()).values()].flat()).toContain(id);
  await cancel(name);
  expect(await layoutOf()).toEqual(before);
  await expect.poll(() => leftovers(), { timeout: 30_000 }).toEqual([]);
});
