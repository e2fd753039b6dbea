import { crc32 } from 'node:zlib';
import { type Cluster, minSize, osdsOf, type Pg, size } from './cluster.ts';

// The replies to Ceph's questions, with the fields that Spirula reads.

export const versionText = (version: string): string => `ceph version ${version} (0) tentacle (stable)`;
/** The monitors are ahead, so that OSDs can be upgraded. */
const monitorVersion = '20.2.9';
const pgBytes = 2 ** 26;
const stamp = (ms?: number): string => (ms === undefined ? '0.000000' : new Date(ms).toISOString());

function osdDump(cluster: Cluster): object {
  const osds = osdsOf(cluster);
  return {
    epoch: cluster.epoch,
    fsid: cluster.fsid,
    crush_version: crc32(JSON.stringify([[...cluster.hosts], osds.map(({ id, host, weight }) => [id, host, weight])])),
    flags_set: [...cluster.flags],
    backfillfull_ratio: 0.9,
    require_min_compat_client: 'luminous',
    require_osd_release: 'tentacle',
    pools:
      cluster.pgs.length === 0
        ? []
        : [
            {
              pool: 1,
              pool_name: 'data',
              type: 1,
              size,
              min_size: minSize,
              pg_num: cluster.pgs.length,
              crush_rule: 0,
              erasure_code_profile: '',
            },
          ],
    osds: osds.map((osd) => ({
      osd: osd.id,
      uuid: osd.uuid,
      up: Number(osd.up),
      in: Number(osd.in),
      weight: osd.in ? (osd.reweight ?? 1) : 0,
      up_from: osd.upFrom,
      down_at: osd.downAt,
      state: ['exists', osd.up && 'up', osd.fresh && 'new', osd.destroyed && 'destroyed', osd.noout && 'noout'].filter(
        Boolean,
      ),
    })),
    osd_xinfo: osds.map(({ id, downSince }) => ({ osd: id, down_stamp: stamp(downSince) })),
    pg_upmap: [...cluster.pins].map(([pgid, pin]) => ({ pgid, osds: pin })),
    pg_upmap_items: [...cluster.redirects].map(([pgid, pairs]) => ({
      pgid,
      mappings: pairs.map(([from, to]) => ({ from, to })),
    })),
    erasure_code_profiles: {},
    blocklist: Object.fromEntries([...cluster.blocklist].map(([address, until]) => [address, stamp(until)])),
  };
}

function osdTree(cluster: Cluster): object {
  const placed = osdsOf(cluster).filter(({ host }) => host !== undefined);
  const byHost = Map.groupBy(placed, ({ host }) => host);
  const hosts = [...cluster.hosts].map(([name, rack], index) => ({
    id: -2 - index,
    name,
    type: 'host',
    rack,
    children: byHost.get(name)?.map(({ id }) => id) ?? [],
  }));
  const racks = [
    ...Map.groupBy(
      hosts.filter(({ rack }) => rack),
      ({ rack }) => rack,
    ),
  ].map(([name, own], index) => ({
    id: -2 - hosts.length - index,
    name,
    type: 'rack',
    children: own.map(({ id }) => id),
  }));
  const root = {
    id: -1,
    name: 'default',
    type: 'root',
    children: [...racks, ...hosts.filter(({ rack }) => !rack)].map(({ id }) => id),
  };
  return {
    nodes: [
      root,
      ...racks,
      ...hosts,
      ...placed.map(({ id, weight }) => ({
        id,
        name: `osd.${id}`,
        type: 'osd',
        crush_weight: weight,
        device_class: 'hdd',
      })),
    ],
  };
}

export function pgList(pgs: Pick<Pg, 'id' | 'report'>[]): object {
  if (pgs.length === 0) return { pg_ready: true };
  return {
    pg_ready: true,
    pg_stats: pgs.map(({ id, report: { state, up, acting, complete, epoch } }) => {
      const misplaced = 4 * up.filter((osd) => !complete.includes(osd)).length;
      const objects = {
        num_objects: 4,
        num_objects_degraded: 0,
        num_objects_misplaced: misplaced,
        num_objects_unfound: 0,
      };
      const stat_sum = { num_bytes: pgBytes, num_omap_bytes: 0, ...objects };
      return { pgid: id, state, up, acting, reported_epoch: epoch, avail_no_missing: complete.map(String), stat_sum };
    }),
  };
}

/** The replies of "pg dump", by what it is asked for. */
export const pgDumps: Record<string, (cluster: Cluster) => object> = {
  pgs_brief: ({ pgs }) => ({
    pg_ready: true,
    pg_stats: pgs.map(({ id, report: { state, up, acting } }) => ({ pgid: id, state, up, acting })),
  }),
  pools: ({ pgs }) => ({
    pg_ready: true,
    pool_stats: [{ poolid: 1, num_pg: pgs.length, stat_sum: { num_bytes: pgs.length * pgBytes, num_omap_bytes: 0 } }],
  }),
};

const counted = (texts: string[]): [string, number][] =>
  [...Map.groupBy(texts, (text) => text)].map(([text, some]) => [text, some.length]);

export const replies: Record<string, (cluster: Cluster) => object> = {
  'osd dump': osdDump,
  'osd tree': osdTree,
  'pg stat': ({ pgs }) => ({
    pg_ready: true,
    pg_summary: {
      num_pg_by_state: counted(pgs.map(({ report }) => report.state)).map(([name, num]) => ({ name, num })),
    },
  }),
  'osd stat': (cluster) => {
    const osds = osdsOf(cluster);
    const lastChange = osds.reduce((last, { upFrom, downAt }) => Math.max(last, upFrom, downAt), 0);
    const [up, isIn] = [osds.filter((osd) => osd.up).length, osds.filter((osd) => osd.in).length];
    return {
      epoch: cluster.epoch,
      num_osds: osds.length,
      num_up_osds: up,
      osd_up_since: lastChange,
      num_in_osds: isIn,
    };
  },
  'device ls': () => [],
  'osd perf': () => ({ osdstats: { osd_perf_infos: [] } }),
  health: () => ({ checks: {} }),
  'osd crush rule dump': ({ domain }) => [
    {
      rule_id: 0,
      steps: [
        { op: 'take', item_name: 'default' },
        { op: 'chooseleaf_firstn', type: domain },
      ],
    },
  ],
  'osd df': (cluster) => ({
    nodes: osdsOf(cluster).map(({ id, up, in: isIn }) => ({ id, kb: up && isIn ? 2 ** 30 : 0, kb_used: 2 ** 20 })),
  }),
  'osd metadata': (cluster) =>
    osdsOf(cluster).map(({ id, boot }) => ({
      id,
      ...(boot && {
        ceph_version: versionText(boot.version),
        hostname: boot.hostname,
        pod_name: boot.pod,
        pod_namespace: boot.namespace,
        container_name: boot.container,
      }),
    })),
  versions: (cluster) => {
    const control = { [versionText(monitorVersion)]: 1 };
    return {
      mon: control,
      mgr: control,
      osd: Object.fromEntries(
        counted(osdsOf(cluster).flatMap(({ up, boot }) => (up && boot ? versionText(boot.version) : []))),
      ),
    };
  },
  status: (cluster) => ({
    health: { status: osdsOf(cluster).some((osd) => osd.in && !osd.up) ? 'HEALTH_WARN' : 'HEALTH_OK' },
    monmap: { min_mon_release_name: 'tentacle' },
    osdmap: { epoch: cluster.epoch },
    mgrmap: { available: true },
    pgmap: {
      data_bytes: cluster.pgs.length * pgBytes,
      pgs_by_state: counted(cluster.pgs.map(({ report }) => report.state)).map(([state_name, count]) => ({
        state_name,
        count,
      })),
    },
  }),
};
