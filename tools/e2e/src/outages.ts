import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '@spirula/lab';
import { ceph, cephCli, untilClean } from './world.ts';

export interface Outages {
  /** The most hosts that had an OSD down and in, in any one epoch. */
  mostHostsDown: number;
  /** OSDs that were down and in without noout. */
  unprotected: number[];
  /** PGs that were seen with too few copies to serve I/O. */
  belowMinSize: string[];
  /** PGs that were seen mapped to an OSD that they were not on at the start. */
  remapped: string[];
}

/** Watches the PGs while `work` runs, and then goes through every OSD map of that time. It shares no rule with the product. */
export async function outagesDuring(work: () => Promise<unknown>): Promise<Outages> {
  // It would remap PGs of its own accord, and a round that it has begun still ends.
  await cephCli('balancer', 'off');
  await sleep(2000);
  await until('every PG to know the last map', async () => {
    const { epoch } = await ceph.osdMap();
    return (await ceph.pgs()).pg_stats.every(({ reported_epoch }) => reported_epoch >= epoch);
  });
  await untilClean();
  const [{ epoch: first }, crush, { pg_stats }] = await Promise.all([ceph.osdMap(), ceph.crush(), ceph.pgs()]);
  const homes = new Map(pg_stats.map(({ pgid, up }) => [pgid, [...up, 2 ** 31 - 1]]));
  const [belowMinSize, remapped, unprotected] = [new Set<string>(), new Set<string>(), new Set<number>()];
  const done = new AbortController();
  const watch = async (): Promise<void> => {
    for (; !done.signal.aborted; await sleep(500)) {
      for (const { pgid, state, up } of (await ceph.pgs()).pg_stats) {
        if (/peered|down|incomplete/.test(state)) belowMinSize.add(pgid);
        if (up.some((osd) => !homes.get(pgid)?.includes(osd))) remapped.add(pgid);
      }
    }
  };
  await Promise.all([work().finally(() => done.abort()), watch()]).finally(() => cephCli('balancer', 'on'));

  let mostHostsDown = 0;
  for (let epoch = (await ceph.osdMap()).epoch; epoch >= first; epoch--) {
    const map = await ceph.oldMap(epoch);
    if (!map) throw new Error(`The monitor has dropped epoch ${epoch}`);
    const down = map.osds.filter((osd) => !osd.up && osd.in && !osd.fresh);
    mostHostsDown = Math.max(mostHostsDown, new Set(down.map(({ id }) => crush.hostOf(id))).size);
    for (const { id, noout } of down) if (!noout) unprotected.add(id);
  }
  return { mostHostsDown, unprotected: [...unprotected], belowMinSize: [...belowMinSize], remapped: [...remapped] };
}

export const oneHostAtATime = { mostHostsDown: 1, belowMinSize: [] };
export const seamless: Outages = { ...oneHostAtATime, unprotected: [], remapped: [] };
