import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { start } from './program.ts';
import type { Rbd } from './rbd.ts';

// The two questions that rbd cannot ask. A key with "profile rbd" for the monitors may ask both.

async function ask(rbd: Rbd, ...command: string[]): Promise<unknown> {
  const started = start(['ceph', '--connect-timeout=30', '--format=json', ...command], rbd.env);
  started.child.stdin.end();
  const [output] = await Promise.all([text(started.child.stdout), rbd.finish(started, `ceph ${command.join(' ')}`)]);
  return JSON.parse(output);
}

const Addresses = z.object({ addrvec: z.array(z.object({ addr: z.string() })) });
const MonMap = z.object({ fsid: z.string(), mons: z.array(z.object({ public_addrs: Addresses })) });

export interface Cluster {
  fsid: string;
  monHost: string;
}

/** The Ceph cluster that rbd is set up for. */
export async function clusterOf(rbd: Rbd): Promise<Cluster> {
  const { fsid, mons } = MonMap.parse(await ask(rbd, 'mon', 'dump'));
  return { fsid, monHost: mons.flatMap(({ public_addrs }) => public_addrs.addrvec.map(({ addr }) => addr)).join() };
}

const Stats = z.object({ max_avail: z.number(), stored: z.number(), quota_bytes: z.number().default(0) });
const Usage = z.object({ pools: z.array(z.object({ name: z.string(), stats: Stats })) });

/** How many more bytes each pool takes, within its quota. */
export async function roomInPools(rbd: Rbd): Promise<Map<string, number>> {
  const { pools } = Usage.parse(await ask(rbd, 'df', 'detail'));
  return new Map(
    pools.map(({ name, stats }) => [name, Math.min(stats.max_avail, (stats.quota_bytes || Infinity) - stats.stored)]),
  );
}
