import type { Ceph, CephOsd, OsdMap, Pg, PgReports, Pool } from '../src/index.ts';

// Small valid replies for the tests of every project.

/** osd.3, up and in. */
export function cephOsd(more: Partial<CephOsd> = {}): CephOsd {
  return { id: 3, uuid: 'old', up: true, in: true, upFrom: 5, downAt: 0, destroyed: false, fresh: false, ...more };
}

/** Pool 1, with three copies and one PG. */
export function pool(more: Partial<Pool> = {}): Pool {
  return { pool: 1, pool_name: 'data', size: 3, min_size: 2, pg_num: 1, crush_rule: 0, dataShards: undefined, ...more };
}

export function osdMap(more: Partial<OsdMap> = {}): OsdMap {
  const upmaps = { allowsUpmap: true, pgUpmaps: new Map(), redirects: new Map() };
  return { epoch: 11, fsid: 'fsid', osds: [], pools: [], flags: [], backfillfull: 0.9, ...upmaps, ...more };
}

export type PgChange = Partial<Omit<Pg, 'stat_sum'>> & { sum?: Partial<Pg['stat_sum']> };

/** 1.0, with ten objects of 100 bytes, clean on osd.0 to osd.2. */
export function pg({ sum, ...more }: PgChange = {}): Pg {
  const counts = { num_objects: 10, num_objects_degraded: 0, num_objects_misplaced: 0, num_objects_unfound: 0 };
  return {
    pgid: '1.0',
    state: 'active+clean',
    up: more.acting ?? [0, 1, 2],
    acting: [0, 1, 2],
    reported_epoch: 11,
    avail_no_missing: [],
    stat_sum: { num_bytes: 1000, num_omap_bytes: 0, ...counts, ...sum },
    ...more,
  };
}

/** The reports of a cluster that has just these PGs. */
export function pgDump(...changes: PgChange[]): PgReports {
  const pg_stats = changes.map(pg);
  const states = [...Map.groupBy(pg_stats, ({ state }) => state)].map(([state, some]) => ({
    state,
    count: some.length,
  }));
  return { pg_stats, states, unlisted: [] };
}

/** Reads every PG's report from a small cluster, as Spirula itself never does. */
export async function allPgs(ceph: Ceph): Promise<PgReports> {
  const map = await ceph.osdMap();
  return ceph.pgs.select(map, { pools: map.pools });
}

/** A reply of "osd dump", in Ceph's own words. Each OSD is up and in, and each pool replicated, unless it says otherwise. */
export function osdDump(epoch: number, osds: { osd: number }[], pools: object[] = []): object {
  const usual = { up: 1, in: 1, up_from: 5, down_at: 0, state: ['exists'] };
  return {
    epoch,
    fsid: 'fsid',
    flags_set: [],
    backfillfull_ratio: 0.9,
    require_min_compat_client: 'luminous',
    pools: pools.map((more) => ({ ...pool(), type: 1, erasure_code_profile: '', ...more })),
    osds: osds.map((more) => ({ ...usual, uuid: `uuid-${more.osd}`, ...more })),
    pg_upmap: [],
    pg_upmap_items: [],
    erasure_code_profiles: {},
  };
}
