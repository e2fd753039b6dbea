import { setTimeout as sleep } from 'node:timers/promises';
import { allPgs } from '@spirula/ceph/fixtures';
import { until } from '@spirula/lab';
import { z } from 'zod';
import { ceph, cephCli, must, untilClean } from './world.ts';

export interface Outages {
  /** The most hosts that had an OSD down and in, in any one epoch. */
  mostHostsDown: number;
  /** OSDs that were down and in without noout, unless the same process came up again: that is a starved guest, not a stop. */
  unprotected: number[];
  /** PGs that were seen with too few copies to serve I/O. */
  belowMinSize: string[];
  /** PGs that were seen mapped to an OSD that they were not on at the start. */
  remapped: string[];
}

const Addresses = z.object({ osds: z.array(z.object({ osd: z.number(), public_addr: z.string() })) });

/** An OSD's address ends in a number that each process draws anew. One that is down keeps its last address. */
async function processOf(id: number, epoch: number): Promise<string> {
  const { osds } = Addresses.parse(JSON.parse(await cephCli('osd', 'dump', String(epoch), '--format=json')));
  return must(
    osds.find(({ osd }) => osd === id),
    `osd.${id} in epoch ${epoch}`,
  ).public_addr;
}

/** Watches the PGs while `work` runs, and then goes through every OSD map of that time. It shares no rule with the product. */
export async function outagesDuring(work: () => Promise<unknown>): Promise<Outages> {
  // It would remap PGs of its own accord, and a round that it has begun still ends.
  await cephCli('balancer', 'off');
  await sleep(2000);
  await until('every PG to know the last map', async () => {
    const { epoch } = await ceph.osdMap();
    return (await allPgs(ceph)).pg_stats.every(({ reported_epoch }) => reported_epoch >= epoch);
  });
  await untilClean();
  const [{ epoch: first }, crush, { pg_stats }] = await Promise.all([ceph.osdMap(), ceph.crush(), allPgs(ceph)]);
  const homes = new Map(pg_stats.map(({ pgid, up }) => [pgid, [...up, 2 ** 31 - 1]]));
  const [belowMinSize, remapped, unprotected] = [new Set<string>(), new Set<string>(), new Set<number>()];
  const done = new AbortController();
  const watch = async (): Promise<void> => {
    for (; !done.signal.aborted; await sleep(500)) {
      for (const { pgid, state, up } of (await allPgs(ceph)).pg_stats) {
        if (/peered|down|incomplete/.test(state)) belowMinSize.add(pgid);
        if (up.some((osd) => !homes.get(pgid)?.includes(osd))) remapped.add(pgid);
      }
    }
  };
  await Promise.all([work().finally(() => done.abort()), watch()]).finally(() => cephCli('balancer', 'on'));

  let mostHostsDown = 0;
  const nextUp = new Map<number, number>();
  for (let epoch = (await ceph.osdMap()).epoch; epoch >= first; epoch--) {
    const map = await ceph.oldMap(epoch);
    if (!map) throw new Error(`The monitor has dropped epoch ${epoch}`);
    const down = map.osds.filter((osd) => !osd.up && osd.in && !osd.fresh);
    mostHostsDown = Math.max(mostHostsDown, new Set(down.map(({ id }) => crush.hostOf(id))).size);
    for (const { id } of down.filter(({ noout }) => !noout)) {
      const back = nextUp.get(id);
      if (back === undefined || (await processOf(id, epoch)) !== (await processOf(id, back))) unprotected.add(id);
    }
    for (const { id, up } of map.osds) if (up) nextUp.set(id, epoch);
  }
  return { mostHostsDown, unprotected: [...unprotected], belowMinSize: [...belowMinSize], remapped: [...remapped] };
}

export const oneHostAtATime = { mostHostsDown: 1, belowMinSize: [] };
export const seamless: Outages = { ...oneHostAtATime, unprotected: [], remapped: [] };
