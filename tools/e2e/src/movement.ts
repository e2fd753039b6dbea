import { setTimeout as sleep } from 'node:timers/promises';
import { allPgs } from '@spirula/ceph/fixtures';
import { until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { ceph, cephCli, untilClean } from './world.ts';

/** Writes objects that no Client checks, only so that there is data to move. */
export async function writeObjects(pool: string, count: number, size: string): Promise<void> {
  await run(['rados', '-p', pool, 'bench', '600', 'write', '-b', size, '--max-objects', String(count), '--no-cleanup']);
}

/** Where every PG is, once Ceph has finished with the newest map. Only a shard's position matters. */
export function layoutOf(): Promise<Map<string, number[]>> {
  return until('Ceph to settle', async () => {
    await untilClean();
    const [{ epoch, pools }, { pg_stats }] = [await ceph.osdMap(), await allPgs(ceph)];
    const coded = (pgid: string): boolean =>
      pools.some(({ pool, dataShards }) => dataShards && pgid.startsWith(`${pool}.`));
    const settled = pg_stats.every(({ reported_epoch, state }) => reported_epoch >= epoch && state === 'active+clean');
    return (
      settled &&
      new Map(pg_stats.map(({ pgid, acting }) => [pgid, coded(pgid) ? acting : acting.toSorted((a, b) => a - b)]))
    );
  });
}

/** Runs `work`, and returns the most PGs that were seen moving at once, and the most objects that were seen degraded. */
export async function watchingPgs(work: () => Promise<unknown>): Promise<{ moving: number; degraded: number }> {
  const most = { moving: 0, degraded: 0 };
  const done = new AbortController();
  const watch = async (): Promise<void> => {
    for (; !done.signal.aborted; await sleep(300)) {
      const { pg_stats } = await allPgs(ceph);
      most.moving = Math.max(most.moving, pg_stats.filter(({ state }) => /backfill|recover/.test(state)).length);
      most.degraded = Math.max(
        most.degraded,
        pg_stats.reduce((sum, pg) => sum + pg.stat_sum.num_objects_degraded, 0),
      );
    }
  };
  await Promise.all([work().finally(() => done.abort()), watch()]);
  return most;
}

/**
 * Has the logs of these pools' PGs trimmed, as those of any cluster in use are. Ceph fills a new OSD from a log that is
 * still complete, and not by backfill, and then counts the objects that it has yet to send as degraded.
 */
export async function trimPgLogs(...pools: string[]): Promise<void> {
  const settings = { osd_min_pg_log_entries: 1, osd_max_pg_log_entries: 2, osd_pg_log_trim_min: 1 };
  for (const [name, value] of Object.entries(settings)) await cephCli('config', 'set', 'osd', name, String(value));
  for (const { pool_name: pool, pg_num: pgs } of (await ceph.osdMap()).pools.filter((one) =>
    pools.includes(one.pool_name),
  ))
    await run([
      'rados',
      '-p',
      pool,
      'bench',
      '600',
      'write',
      '-b',
      '8K',
      '--run-name',
      'aging',
      '--max-objects',
      String(8 * pgs),
    ]);
  for (const name of Object.keys(settings)) await cephCli('config', 'rm', 'osd', name);
}
