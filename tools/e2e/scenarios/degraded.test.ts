import { allPgs } from '@spirula/ceph/fixtures';
import { failDisk, plugDisk, pullDisk, until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPools, createErasurePool, newSerial, osdOn, serialOf, swapDisk } from '../src/baseline.ts';
import { Client } from '../src/client.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { follow } from '../src/runbook.ts';
import {
  ceph,
  cephCli,
  cephOsd,
  deploymentOf,
  requestReplace,
  spirula,
  succeed,
  untilClean,
  untilPhase,
  untilWaiting,
  whileDown,
  withoutRecovery,
  removePools,
} from '../src/world.ts';

// One OSD on each of three hosts gets a class of its own, so that pools of that class are the commonest small cluster.

const pools = ['small', 'small-coded'] as const;
let client: Client;
let ids: string[];

async function setClass(name: string): Promise<void> {
  await cephCli('osd', 'crush', 'rm-device-class', ...ids);
  await cephCli('osd', 'crush', 'set-device-class', name, ...ids);
}

async function createPools(): Promise<void> {
  await cephCli('osd', 'pool', 'create', pools[0], '8', 'replicated', 'small');
  await createErasurePool(pools[1], 'crush-device-class=only');
}

beforeAll(async () => {
  await bothPools();
  ids = (await Promise.all(['n1', 'n2', 'n3'].map(osdOn))).map(({ id }) => String(id));
  await setClass('only');
  await cephCli('osd', 'crush', 'rule', 'create-replicated', 'small', 'default', 'host', 'only');
});
afterAll(async () => {
  await removePools(...pools);
  for (const rule of pools) await cephCli('osd', 'crush', 'rule', 'rm', rule);
  await cephCli('osd', 'erasure-code-profile', 'rm', pools[1]);
  await setClass('hdd');
  await untilClean();
});

test('a running drain that cannot finish says so, and acceptDegraded then waits for the PGs that lack copies', async () => {
  const [osd, other] = [await osdOn('n2'), await osdOn('n3')];
  const name = await withoutRecovery(async () => {
    const started = await requestReplace(osd.id);
    await untilWaiting(started, 'Recovering');
    await createPools();
    return started;
  });
  const { status } = await untilWaiting(name, 'NowhereToMove');
  expect(status.waiting?.next).toContain('--accept-degraded');

  await whileDown(other.id, async () => {
    await succeed('replace', `osd.${osd.id}`, '--accept-degraded', '--yes', '--wait', 'none');
    // The erasure-coded pool has one shard left, which Ceph reports as down.
    await untilWaiting(name, 'PgStuck');
    expect((await deploymentOf('main', osd.id)).spec.replicas).toBe(1);
  });
  client = await Client.open(...pools);
  const outcome = await underLoad(client, async () => {
    await untilPhase(name, 'ReadyForSwap');
    await swapDisk(osd);
    await untilPhase(name, 'Completed');
  });
  expect(outcome).toEqual(sound);
});

test('without the option, or with it while another copy is down, it is refused at once', async () => {
  const [osd, other] = [await osdOn('n2'), await osdOn('n3')];
  const before = await cephOsd(osd.id);
  expect(await spirula('replace', `osd.${osd.id}`, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/could never finish.*the pool small has room for 2 of 3.*--accept-degraded/),
  });
  await whileDown(other.id, async () => {
    expect(await spirula('replace', `osd.${osd.id}`, '--accept-degraded', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/too few copies would be left: PG \S+ would keep 1 of the 2/),
    });
  });
  expect(await cephOsd(osd.id)).toEqual(before);
  await until('the other to be back', async () => (await cephOsd(other.id)).up);
  await untilClean();
});

test('the runbook replaces a dead disk of such a cluster, although the first new disk is faulty', async () => {
  const osd = await osdOn('n3');
  const outcome = await underLoad(client, async () => {
    await failDisk(serialOf(osd));
    await until('its PGs to do without it', async () =>
      (await allPgs(ceph)).pg_stats.every(
        ({ state, acting }) => state.startsWith('active') && !acting.includes(osd.id),
      ),
    );
    expect(await follow('could never finish', { 'osd.3': `osd.${osd.id}` })).toContain('by force');
    await pullDisk(serialOf(osd));
    const faulty = newSerial();
    await plugDisk('n3', faulty, { faulty: true });
    await expect
      .poll(() => succeed('why', `osd.${osd.id}`), { timeout: 120_000, interval: 2000 })
      .toContain('keeps its id');
    await pullDisk(faulty);
    await plugDisk('n3', newSerial());
    await succeed('replace', `osd.${osd.id}`, '--follow');
  });
  expect(outcome).toEqual(sound);
});
