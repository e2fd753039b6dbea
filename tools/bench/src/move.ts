import { setTimeout as sleep } from 'node:timers/promises';
import { isFinal, OsdOperation } from '@spirula/api';
import { arrivals, hasState, placed, poolsOf, shareOf } from '@spirula/ceph';
import { allPgs } from '@spirula/ceph/fixtures';
import {
  ceph,
  cephCli,
  joinSide,
  kube,
  layoutOf,
  must,
  namespace,
  onSide,
  plug,
  side,
  sideNode,
  sideOsds,
  trimPgLogs,
  untilPhase,
  untilReady,
  watchingPgs,
  writeObjects,
} from '@spirula/e2e';
import { addPlainOsd, step, until } from '@spirula/lab';
import { z } from 'zod';

const pgsPerPool = 256;
const objectsPerPool = 1280;
const diskGiB = 6;

/** The disks that the spec selects. A spare for `--with` is not among them. */
const selected: string[] = [];

async function select(...links: string[]): Promise<void> {
  selected.push(...links);
  await joinSide(
    { nodes: [{ name: sideNode, devices: selected.map((name) => ({ name })) }] },
    { policy: { fillDelaySeconds: 10 } },
  );
}

const newDisk = async (): Promise<string> => (await plug(sideNode, { sizeGiB: diskGiB })).link;

async function setUp(): Promise<void> {
  // The balancer would move PGs of its own accord, at any moment. The other setting only makes backfill faster.
  await cephCli('balancer', 'off');
  await cephCli('config', 'set', 'osd', 'osd_mclock_override_recovery_settings', 'true');
  await cephCli('config', 'set', 'osd', 'osd_max_backfills', '8');
  await select(await newDisk(), await newDisk(), await newDisk());
  for (const host of ['a', 'b', 'c'])
    await Promise.all([1, 2, 3].map((index) => addPlainOsd(`plain-${host}${index}`, `plain-${host}`)));
  await untilReady(side, 3);
  await until('twelve OSDs', async () => (await ceph.osdMap()).osds.filter(({ up }) => up).length === 12);
  await cephCli('osd', 'crush', 'reweight-subtree', 'default', (diskGiB / 1024).toFixed(4));
  await cephCli('osd', 'erasure-code-profile', 'set', 'coded', 'k=2', 'm=1');
  await cephCli('osd', 'pool', 'create', 'data', String(pgsPerPool));
  await cephCli('osd', 'pool', 'create', 'coded', String(pgsPerPool), 'erasure', 'coded');
  await cephCli('osd', 'pool', 'set', 'coded', 'min_size', '2');
  await layoutOf();
  await trimPgLogs('data', 'coded', '.mgr');
  for (const pool of ['data', 'coded']) await writeObjects(pool, objectsPerPool, '128K');
}

/** The bytes of the copies and shards that these OSDs have. */
async function heldBy(...ids: number[]): Promise<number> {
  await layoutOf();
  const poolOf = poolsOf(await ceph.osdMap());
  const shares = (await allPgs(ceph)).pg_stats.map(
    (pg) => pg.acting.filter((id) => ids.includes(id)).length * shareOf(pg, must(poolOf(pg.pgid), 'pool')),
  );
  return shares.reduce((sum, bytes) => sum + bytes, 0);
}

const Counters = z.object({ osd: z.object({ recovery_bytes: z.number() }) });

/** Adds up the bytes of the shards that reach another OSD of an erasure-coded pool, until `signal` says to stop. */
async function shardBytes(signal: AbortSignal): Promise<number> {
  const poolOf = poolsOf(await ceph.osdMap());
  const holders = new Map<string, number[]>();
  let bytes = 0;
  for (let isLast = false; !isLast; await sleep(500)) {
    isLast = signal.aborted;
    for (const pg of (await allPgs(ceph)).pg_stats) {
      const pool = must(poolOf(pg.pgid), 'pool');
      // While a PG peers, it reports its new OSDs for a moment, before it goes back to those that have the data.
      if (!pool.dataShards || !hasState(pg, 'active') || placed(pg.acting).length < pool.size) continue;
      bytes += arrivals(holders.get(pg.pgid) ?? pg.acting, pg.acting, pool).length * shareOf(pg, pool);
      holders.set(pg.pgid, pg.acting);
    }
  }
  return bytes;
}

/**
 * Returns the bytes that backfill and recovery write during `work`. Those of replicated pools come from the OSDs' own
 * counter, which leaves out erasure-coded pools. An OSD takes its counter with it when it stops, so that of `leaving`
 * is read every second.
 */
async function bytesMoved(work: () => Promise<unknown>, leaving?: number): Promise<number> {
  const counters = new Map<string, number>();
  const read = async ({ id, uuid }: { id: number; uuid: string }): Promise<void> => {
    const reply = await cephCli('--connect-timeout=10', 'tell', `osd.${id}`, 'perf', 'dump', 'osd', 'recovery_bytes');
    counters.set(uuid, Math.max(counters.get(uuid) ?? 0, Counters.parse(JSON.parse(reply)).osd.recovery_bytes));
  };
  const total = async (): Promise<number> => {
    await layoutOf();
    for (const osd of (await ceph.osdMap()).osds) await read(osd);
    return counters.values().reduce((sum, bytes) => sum + bytes, 0);
  };
  const before = await total();
  const old = (await ceph.osdMap()).osds.find(({ id }) => id === leaving);
  const follow = async (): Promise<void> => {
    for (; old && (await ceph.osdMap()).osds.some(({ uuid, up }) => uuid === old.uuid && up); await sleep(1000))
      await read(old).catch(() => {});
  };
  const over = new AbortController();
  const replicaBytes = async (): Promise<number> => {
    await Promise.all([work(), follow()]);
    return (await total()) - before;
  };
  const [replicas, shards] = await Promise.all([replicaBytes().finally(() => over.abort()), shardBytes(over.signal)]);
  return replicas + shards;
}

const ratio = (bytes: number, held: number): number => Number((bytes / held).toFixed(3));

export async function measure(): Promise<Record<string, number>> {
  await step('Provision four hosts with three OSDs each, and fill two pools', setUp);
  const [first, second] = (await sideOsds()).map(({ id }) => id);
  const [copied, drained] = [must(first, 'OSD'), must(second, 'second OSD')];

  // This comes first, while no upmap is there to change what CRUSH does.
  const drainedBytes = await heldBy(drained);
  const rookWay = await step(`Replace osd.${drained} by out, destroy and refill`, () =>
    bytesMoved(async () => {
      const view = await onSide('replace', `osd.${drained}`, '--yes', '--wait', 'none', '-o', 'json');
      const { name } = z.object({ name: z.string() }).parse(JSON.parse(view));
      await untilPhase(name, 'ReadyForSwap');
      await select(await newDisk());
      await untilPhase(name, 'Completed');
    }, drained),
  );

  const growth = await step('Add two disks', async () => {
    const known = (await sideOsds()).map(({ id }) => id);
    const bytes = await bytesMoved(async () => {
      await select(await newDisk(), await newDisk());
      await untilReady(side, 5);
      await until('the fill', async () => {
        const fills = (await kube.list(OsdOperation, namespace)).filter(({ spec }) => spec.action === 'Fill');
        return fills.length > 0 && fills.every(({ status }) => isFinal(status.phase));
      });
    });
    const added = (await sideOsds()).map(({ id }) => id).filter((id) => !known.includes(id));
    return {
      bytes,
      held: await heldBy(...added),
      share: (await heldBy(...added)) / added.length / ((await heldBy(...known)) / known.length),
    };
  });

  const copiedBytes = await heldBy(copied);
  const spare = await newDisk();
  let degradedObjects = NaN;
  const copy = await step(`Replace osd.${copied} with a spare disk`, () =>
    bytesMoved(async () => {
      const seen = await watchingPgs(() =>
        onSide('replace', `osd.${copied}`, '--with', `${sideNode}:${spare}`, '--yes'),
      );
      degradedObjects = seen.degraded;
    }, copied),
  );
  return {
    bytesRatio: ratio(copy, copiedBytes),
    rookWayRatio: ratio(rookWay, drainedBytes),
    growthRatio: ratio(growth.bytes, growth.held),
    growthShare: Number(growth.share.toFixed(3)),
    degradedObjects,
    pgs: (await layoutOf()).size,
    heldBytes: copiedBytes,
    upmapsLeft: (await ceph.osdMap()).redirects.size,
  };
}
