import { allPgs } from '@spirula/ceph/fixtures';
import { addPlainOsd, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds, swapDisk } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { plug } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { trimPgLogs } from '../src/movement.ts';
import { joinSide, onSide, side, sideNode } from '../src/side-cluster.ts';
import {
  ceph,
  cephCli,
  cephOsd,
  must,
  osdsOf,
  requestReplace,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
} from '../src/world.ts';

// The pool "other" has one PG, on OSDs under a CRUSH root of their own, so the OSD that is replaced never holds it.

let client: Client;
let others: number[];
let pgid: string;

const otherPg = async (): Promise<{ state: string; acting: number[] }> =>
  must(
    (await allPgs(ceph)).pg_stats.find((pg) => pg.pgid === pgid),
    'PG of the other pool',
  );

async function limitBackfills(most: number): Promise<void> {
  for (const id of others) await cephCli('tell', `osd.${id}`, 'config', 'set', 'osd_max_backfills', String(most));
}

/** Sends the other pool's PG to an OSD that takes no backfill. */
async function holdBackfill(): Promise<void> {
  await limitBackfills(0);
  const { acting } = await otherPg();
  await ceph.setPgUpmap(pgid, [must(acting[0], 'primary'), ...others.filter((id) => !acting.includes(id))]);
  await until('the backfill to wait', async () => (await otherPg()).state === 'active+remapped+backfill_wait');
}

async function replaceIt(): Promise<string> {
  const { id } = must((await osdsOf(side))[0], 'OSD');
  return requestReplace(id, { cluster: side });
}

async function finish(name: string): Promise<void> {
  await untilPhase(name, 'ReadyForSwap');
  await swapDisk(must((await osdsOf(side))[0], 'OSD'));
  await untilPhase(name, 'Completed');
}

beforeAll(async () => {
  client = await bothPoolsOnPlainOsds();
  const names = ['other-a', 'other-b', 'other-c'];
  others = await Promise.all(names.map((name) => addPlainOsd(name, name, 'other')));
  await until('the other OSDs', async () => (await Promise.all(others.map(cephOsd))).every(({ up }) => up));
  await cephCli('osd', 'crush', 'rule', 'create-replicated', 'other', 'other', 'host');
  await cephCli('osd', 'pool', 'create', 'other', '1', '1', 'replicated', 'other', '--size', '2');
  pgid = `${(await ceph.osdMap()).pools.find(({ pool_name }) => pool_name === 'other')?.pool}.0`;
  await plug(sideNode);
  await joinSide({ nodes: [{ name: sideNode, useAllDevices: true }] });
  await untilReady(side, 1);
  await untilClean();
  await run(['rados', '-p', 'other', 'put', 'damaged', '/etc/passwd']);
  await trimPgLogs('other');
  await cephCli('balancer', 'on');
});

test("a healthy OSD is drained and stopped while another pool's backfill is held, and a person can have it destroyed", async () => {
  await holdBackfill();
  const outcome = await underLoad(client, async () => {
    const name = await replaceIt();
    const { status } = await untilWaiting(name, 'OtherPgsNotClean');
    const { id } = must(status.osds?.[0], 'target');
    expect(status).toMatchObject({ phase: 'Verifying', heldPgs: expect.not.arrayContaining([pgid]) });
    expect(status.heldPgs).not.toEqual([]);
    await until('the balancer to rest', async () => !(await ceph.isBalancerOn()));
    // The refusal is Ceph's own.
    await expect(ceph.destroy(id)).rejects.toThrow('not all PGs are active+clean');

    await onSide('replace', `osd.${id}`, '--accept-degraded', '--yes', '--wait', 'none');
    await finish(name);
    expect([(await otherPg()).state, await ceph.isBalancerOn()]).toEqual(['active+remapped+backfill_wait', true]);
    await ceph.removePgUpmap(pgid);
    await limitBackfills(1);
  });
  expect(outcome).toEqual(sound);
});

test("without force it goes once that backfill has ended, although the other pool's PG is inconsistent", async () => {
  await untilClean();
  await holdBackfill();
  const name = await replaceIt();
  await untilWaiting(name, 'OtherPgsNotClean');
  await onSide('pause', name);
  await limitBackfills(1);
  await untilClean();

  const replica = `osd.${(await otherPg()).acting[1]}`;
  await cephCli('tell', replica, 'config', 'set', 'bluestore_debug_inject_read_err', 'true');
  await cephCli('tell', replica, 'injectdataerr', 'other', 'damaged');
  await cephCli('pg', 'deep-scrub', pgid);
  await until('the scrub error', async () => (await otherPg()).state === 'active+clean+inconsistent');
  await onSide('resume', name);
  await finish(name);
  expect([(await otherPg()).state, await ceph.isBalancerOn()]).toEqual(['active+clean+inconsistent', true]);
  await cephCli('pg', 'repair', pgid);
});
