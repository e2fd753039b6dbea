import { type Command, isListed, refuse, refuseDown } from '../models/ceph-commands.ts';
import { pgList, replies } from '../models/ceph-replies.ts';
import { type Cluster, osdsOf } from '../models/cluster.ts';
import type { LargePgs } from './large-pgs.ts';

// This file has the replies that depend on the PGs of a large cluster, and those that the fault search leaves empty.

const pgBytes = 2 ** 26;

/** The counts of the states, by the list of troubled PGs that they were taken from. */
const counted = new WeakMap<number[], [state: string, count: number][]>();

function statesOf(pgs: LargePgs): [state: string, count: number][] {
  const known = counted.get(pgs.troubled);
  if (known) return known;
  const counts = new Map([['active+clean', pgs.count - pgs.troubled.length]]);
  for (const index of pgs.troubled) {
    const { state } = pgs.reportOf(index).report;
    counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  counted.set(pgs.troubled, [...counts]);
  return [...counts];
}

function list(state: Cluster, pgs: LargePgs, command: Command): object {
  const { osd, pool, states } = command;
  if (osd !== undefined && !state.osds[osd]?.up) refuseDown(command);
  const among =
    osd === undefined ? (states ? pgs.troubled : [...Array.from({ length: pgs.count }).keys()]) : pgs.heldBy(osd);
  const reply = pgList(
    among
      .map((index) => pgs.reportOf(index))
      .filter(({ id, report }) => isListed(report, command) && (pool === undefined || id.startsWith(`${pool}.`))),
  );
  // Ceph leaves an empty list out. Here that gap would be filled with the PGs of the real reply.
  return { pg_stats: [], ...reply };
}

/** Why Ceph would not destroy an OSD. */
export function blockerOf(state: Cluster, pgs: LargePgs, osd: number): 'EBUSY' | 'EAGAIN' | undefined {
  if (state.osds[osd]?.up && pgs.heldBy(osd).length > 0) return 'EBUSY';
  return state.osds[osd] && !state.osds[osd].up && pgs.troubled.length > 0 ? 'EAGAIN' : undefined;
}

type Reply = (state: Cluster, pgs: LargePgs, command: Command) => object;

export const largeReplies: Record<string, Reply> = {
  'pg ls': list,
  'pg ls-by-osd': list,
  'pg ls-by-primary': list,
  'pg map': (_, pgs, { pgid }) => pgs.reportOf(pgs.indexOf(String(pgid))).report,
  'pg stat': (_, pgs) => ({
    pg_ready: true,
    pg_summary: { num_pg_by_state: statesOf(pgs).map(([name, num]) => ({ name, num })) },
  }),
  'pg dump': (_, { pools }, { prefix, dumpcontents }) => {
    // The benchmark paces no drain, so nothing in it may ask about every PG.
    if (String(dumpcontents) !== 'pools') refuse(prefix, 'EINVAL');
    const pool_stats = pools.map(({ pool, pg_num }) => ({
      poolid: pool,
      num_pg: pg_num,
      stat_sum: { num_bytes: pg_num * pgBytes, num_omap_bytes: 0 },
    }));
    return { pg_ready: true, pool_stats };
  },
  status: (state, pgs) => ({
    ...replies.status?.(state),
    pgmap: {
      data_bytes: pgs.count * pgBytes,
      pgs_by_state: statesOf(pgs).map(([state_name, count]) => ({ state_name, count })),
    },
  }),
  'osd dump': (state, pgs) => ({
    ...replies['osd dump']?.(state),
    pools: pgs.pools,
    erasure_code_profiles: { wide: { k: '4', m: '2' } },
    pg_temp: pgs.moving
      .map((index) => pgs.reportOf(index))
      .map(({ id, report }) => ({ pgid: id, osds: report.acting })),
  }),
  'osd crush rule dump': (state) =>
    [0, 1].map((rule_id) => ({ ...[replies['osd crush rule dump']?.(state)].flat()[0], rule_id })),
  'osd safe-to-destroy': (state, pgs, { ids = [] }) => ({
    safe_to_destroy: ids.map(Number).filter((id) => !blockerOf(state, pgs, id)),
    active: ids.map(Number).filter((id) => blockerOf(state, pgs, id) === 'EBUSY'),
  }),
  'osd perf': (state) => ({
    osdstats: { osd_perf_infos: osdsOf(state).map(({ id }) => ({ id, perf_stats: { commit_latency_ms: 4 } })) },
  }),
  'device ls': (state) =>
    osdsOf(state).map(({ id, host }) => ({
      devid: `VENDOR_MODEL-0000000_SERIAL${id}`,
      location: [{ host, dev: 'sda', path: `/dev/disk/by-path/pci-0000:3b:00.0-sas-phy${id % 20}-lun-0` }],
      daemons: [`osd.${id}`],
    })),
};
