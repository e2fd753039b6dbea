import { z } from 'zod';
import { majorOf, parseVersion, releaseOf, supportedMajors } from './version.ts';

/** Parses one of Ceph's timestamps into milliseconds. Ceph writes 0.000000 for "never", which becomes undefined. */
const msOf = (text = ''): number | undefined => (/^\d{4}-/.test(text) ? Date.parse(text) : undefined);
export const time = z
  .string()
  .optional()
  .transform((text) => msOf(text));

const Pool = z.object({
  pool: z.number(),
  pool_name: z.string(),
  type: z.number(),
  size: z.number(),
  min_size: z.number(),
  pg_num: z.number(),
  crush_rule: z.number(),
  erasure_code_profile: z.string(),
  peering_crush_bucket_count: z.number().default(0),
  peering_crush_bucket_barrier: z.number().default(0),
  peering_crush_bucket_mandatory_member: z.number().optional(),
});
const erasureCoded = 3;

/** What a PG needs in order to peer, besides min_size, in stretch mode or after "osd pool stretch set". */
export interface Stretch {
  /** The CRUSH type id of the buckets that count as sites. */
  barrier: number;
  /** How many sites must have a copy. */
  bucketCount: number;
  /** The bucket id of a site that must have a copy. Ceph sets it while the other site is lost. */
  mandatoryMember?: number;
  /** The site of each OSD. While this map is undefined, no copy counts towards any site. */
  buckets?: Map<number, { id: number; name: string }>;
}

function stretchOf(pool: z.infer<typeof Pool>): { stretch?: Stretch } {
  const { peering_crush_bucket_count: bucketCount, peering_crush_bucket_mandatory_member: member = 0 } = pool;
  if (bucketCount === 0) return {};
  // The ids of buckets are negative, and Ceph writes 2147483647 for none.
  const mandatoryMember = member < 0 ? member : undefined;
  return { stretch: { barrier: pool.peering_crush_bucket_barrier, bucketCount, mandatoryMember } };
}

const OsdEntry = z.object({
  osd: z.number(),
  uuid: z.string(),
  up: z.number(),
  in: z.number(),
  weight: z.number().default(1),
  up_from: z.number(),
  down_at: z.number(),
  state: z.array(z.string()),
});

export interface CephOsd {
  id: number;
  uuid: string;
  up: boolean;
  in: boolean;
  /** The epoch in which the OSD last came up. */
  upFrom: number;
  /** The epoch in which the OSD last went down. */
  downAt: number;
  destroyed: boolean;
  /** Whether the OSD has been created but has never booted. */
  fresh: boolean;
  /** Whether the OSD has Ceph's state `new`, which an OSD that boots under noin keeps while it serves data. */
  isNew?: boolean;
  /** The override weight of an OSD that is in, unless that is 1. */
  reweight?: number;
  noout?: boolean;
  fullness?: string;
  /** When the OSD last went down, in milliseconds since 1970. */
  downSince?: number;
}

/**
 * Converts the OSD entries of "osd dump". This runs for every OSD in every epoch, so it avoids object spreads and a
 * transform in the schema, which would take several times as long.
 */
function osdsFrom(entries: z.infer<typeof OsdEntry>[], more: { osd: number; down_stamp?: string }[]): CephOsd[] {
  const stamps: (string | undefined)[] = [];
  for (const { osd, down_stamp } of more) stamps[osd] = down_stamp;
  return entries.map((entry) => {
    const { osd: id, state } = entry;
    const osd: CephOsd = {
      id,
      uuid: entry.uuid,
      up: entry.up === 1,
      in: entry.in === 1,
      upFrom: entry.up_from,
      downAt: entry.down_at,
      destroyed: state.includes('destroyed'),
      // FirstBoots also sets `fresh` on the OSDs that have never booted but have inherited an `up_from`.
      fresh: state.includes('new') && entry.up_from === 0,
    };
    const fullness = state.find((one) => one.endsWith('full'));
    const downSince = msOf(stamps[id]);
    if (state.includes('new')) osd.isNew = true;
    if (osd.in && entry.weight < 1) osd.reweight = entry.weight;
    if (state.includes('noout')) osd.noout = true;
    if (fullness !== undefined) osd.fullness = fullness;
    if (downSince !== undefined) osd.downSince = downSince;
    return osd;
  });
}

export const OsdMap = z
  .object({
    epoch: z.number(),
    fsid: z.string(),
    crush_version: z.number().optional(),
    flags_set: z.array(z.string()),
    backfillfull_ratio: z.number(),
    require_min_compat_client: z.string(),
    require_osd_release: z.string().optional(),
    osd_xinfo: z.array(z.object({ osd: z.number(), down_stamp: z.string().optional() })).default([]),
    pools: z.array(Pool),
    osds: z.array(OsdEntry),
    pg_upmap: z.array(z.object({ pgid: z.string(), osds: z.array(z.number()) })),
    pg_upmap_items: z.array(
      z.object({ pgid: z.string(), mappings: z.array(z.object({ from: z.number(), to: z.number() })) }),
    ),
    erasure_code_profiles: z.record(z.string(), z.object({ k: z.coerce.number().optional() })),
  })
  .transform((map) => ({
    epoch: map.epoch,
    fsid: map.fsid,
    osds: osdsFrom(map.osds, map.osd_xinfo),
    ...(map.require_osd_release !== undefined && { requiredRelease: map.require_osd_release }),
    ...(map.crush_version !== undefined && { crushVersion: map.crush_version }),
    flags: map.flags_set,
    backfillfull: map.backfillfull_ratio,
    /** Upmaps need Luminous clients. The name of every release from Luminous on sorts after the older names. */
    allowsUpmap: map.require_min_compat_client >= 'luminous' && map.require_min_compat_client !== 'unknown',
    pools: map.pools.map((pool) => ({
      pool: pool.pool,
      pool_name: pool.pool_name,
      size: pool.size,
      min_size: pool.min_size,
      pg_num: pool.pg_num,
      crush_rule: pool.crush_rule,
      ...stretchOf(pool),
      /** The erasure code's k: each OSD of a PG holds 1/k of the PG's bytes. It is undefined for a replicated pool. */
      dataShards:
        pool.type === erasureCoded ? (map.erasure_code_profiles[pool.erasure_code_profile]?.k ?? 1) : undefined,
    })),
    /** The OSDs of each PG that a pg-upmap entry places whole. The balancer never makes such an entry. */
    pgUpmaps: new Map(map.pg_upmap.map(({ pgid, osds }) => [pgid, osds])),
    /** The pairs of each PG's pg-upmap-items entry, such as the balancer makes. */
    redirects: new Map(
      map.pg_upmap_items.map(({ pgid, mappings }) => [
        pgid,
        mappings.map(({ from, to }): [from: number, to: number] => [from, to]),
      ]),
    ),
  }));
export type OsdMap = z.infer<typeof OsdMap>;
export type Pool = OsdMap['pools'][number];

/** The reply of "health detail", and a part of that of "status". */
export const Health = z
  .object({ status: z.string(), checks: z.record(z.string(), z.object({ muted: z.boolean().optional() })).default({}) })
  .transform(({ status, checks }) => ({ status, checks: Object.keys(checks).filter((code) => !checks[code]?.muted) }));

/**
 * Reads the oldest monitor's release from "status", using only what every release has. A release before Nautilus does
 * not report the name.
 */
export const OldestMonitor = z
  .object({
    monmap: z.object({ min_mon_release_name: z.string().optional() }).optional(),
  })
  .transform(({ monmap }) => monmap?.min_mon_release_name);

export function tooOld(release: string | undefined): string | undefined {
  const major = release === undefined ? 0 : majorOf(release);
  if (major === undefined || major >= supportedMajors.oldest) return undefined;
  const needed = `${releaseOf(supportedMajors.oldest)} (${supportedMajors.oldest})`;
  return `The monitors run Ceph ${release ?? 'mimic or older'}, and Spirula needs ${needed} or later. Upgrade Ceph first`;
}

export const Status = z
  .object({
    health: Health,
    osdmap: z.object({ epoch: z.number() }),
    mgrmap: z.object({ available: z.boolean() }).optional(),
    pgmap: z.object({
      data_bytes: z.number().default(0),
      pgs_by_state: z.array(z.object({ state_name: z.string(), count: z.number() })).default([]),
    }),
  })
  .transform(({ health, osdmap, mgrmap, pgmap }) => ({
    health: health.status,
    checks: health.checks,
    epoch: osdmap.epoch,
    hasManager: mgrmap?.available ?? false,
    pgStates: pgmap.pgs_by_state,
    /** What clients have stored, without the copies. */
    storedBytes: pgmap.data_bytes,
  }));
export type Status = z.infer<typeof Status>;

const Pg = z.object({
  pgid: z.string(),
  state: z.string(),
  up: z.array(z.number()),
  acting: z.array(z.number()),
  reported_epoch: z.coerce.number(),
  /** While the PG is not clean, this lists the OSDs that have every object, as "3", or as "3(1)" for a shard. */
  avail_no_missing: z.array(z.string()).default([]),
  stat_sum: z.object({
    num_bytes: z.number(),
    num_omap_bytes: z.number(),
    num_objects: z.number(),
    num_objects_degraded: z.number(),
    num_objects_misplaced: z.number(),
    num_objects_unfound: z.number(),
  }),
});
export type Pg = z.infer<typeof Pg>;

export const BriefPg = Pg.pick({ pgid: true, state: true, up: true, acting: true });
export type BriefPg = z.infer<typeof BriefPg>;
export const MappedPg = Pg.pick({ acting: true });

/** The reply of "pg ls". Ceph leaves the list out if it is empty. */
export const PgList = z.object({ pg_ready: z.boolean(), pg_stats: z.array(Pg).default([]) });

export interface PgCount {
  state: string;
  count: number;
}

export const PgStat = z
  .object({
    pg_ready: z.boolean(),
    pg_summary: z.object({ num_pg_by_state: z.array(z.object({ name: z.string(), num: z.number() })) }).optional(),
  })
  .transform(({ pg_ready, pg_summary }) => ({
    pg_ready,
    states: (pg_summary?.num_pg_by_state ?? []).map(({ name, num }): PgCount => ({ state: name, count: num })),
  }));

/** The reply of "pg dump pools", with each pool's sums divided by its number of PGs. */
export const PoolStats = z.object({
  pg_ready: z.boolean(),
  pool_stats: z
    .array(
      z
        .object({
          poolid: z.number(),
          num_pg: z.number(),
          stat_sum: z.object({ num_bytes: z.number(), num_omap_bytes: z.number() }),
        })
        .transform(({ poolid, num_pg, stat_sum }) => ({
          pool: poolid,
          stat_sum: {
            num_bytes: stat_sum.num_bytes / (num_pg || 1),
            num_omap_bytes: stat_sum.num_omap_bytes / (num_pg || 1),
          },
        })),
    )
    .default([]),
});
export type PoolStats = z.infer<typeof PoolStats>;

export const OkToStop = z.object({ ok_to_stop: z.boolean() });
export const SafeToDestroy = z.object({ safe_to_destroy: z.array(z.number()), active: z.array(z.number()) });
const versionCounts = z.record(z.string(), z.number()).default({});
export const Versions = z.object({ mon: versionCounts, mgr: versionCounts, osd: versionCounts });
export const AuthEntries = z.array(
  z.object({ key: z.string(), pending_key: z.string().optional(), caps: z.record(z.string(), z.string()) }),
);
export const Switch = z.union([z.boolean(), z.stringbool()]);
export const AuthKey = z.object({ key: z.string() });
export const OsdTree = z.object({
  nodes: z.array(
    z.object({
      id: z.number(),
      name: z.string(),
      type: z.string(),
      type_id: z.number().optional(),
      children: z.array(z.number()).default([]),
      crush_weight: z.number().optional(),
      device_class: z.string().optional(),
    }),
  ),
});
export type OsdTree = z.infer<typeof OsdTree>;
export const CrushRules = z.array(
  z.object({
    rule_id: z.number(),
    rule_name: z.string().optional(),
    steps: z.array(z.object({ op: z.string(), type: z.string().optional(), item_name: z.string().optional() })),
  }),
);
export type CrushRules = z.infer<typeof CrushRules>;
export const OsdDf = z.object({
  nodes: z.array(z.object({ id: z.number(), kb: z.number(), kb_used: z.number(), pgs: z.number().optional() })),
});
export const OsdPerf = z.object({
  osdstats: z.object({
    osd_perf_infos: z.array(z.object({ id: z.number(), perf_stats: z.object({ commit_latency_ms: z.number() }) })),
  }),
});
export const OsdMetadata = z.object({ bluestore_bdev_size: z.coerce.number().optional() });

/** What each OSD said of itself when it last booted. */
export const Boots = z.array(
  z
    .object({
      id: z.number(),
      ceph_version: z.string().default(''),
      hostname: z.string().optional(),
      pod_name: z.string().optional(),
      pod_namespace: z.string().optional(),
      container_name: z.string().optional(),
    })
    .transform(({ id, ceph_version, hostname, pod_name, pod_namespace, container_name }) => ({
      id,
      version: parseVersion(ceph_version),
      hostname,
      pod: pod_name,
      namespace: pod_namespace,
      container: container_name,
    })),
);
export type Boot = z.infer<typeof Boots>[number];

export const DeviceList = z.array(
  z
    .object({
      devid: z.string(),
      daemons: z.array(z.string()),
      life_expectancy_max: time,
      wear_level: z.number().optional(),
    })
    .transform(({ devid, daemons, life_expectancy_max, wear_level }) => ({
      name: devid,
      osds: daemons.filter((daemon) => daemon.startsWith('osd.')).map((daemon) => Number(daemon.slice(4))),
      /** The time by which Ceph expects the device to have failed, in milliseconds since 1970. */
      failsBy: life_expectancy_max,
      /** How much of an SSD's endurance has been used, from 0 to 1. */
      ...(wear_level !== undefined && { wear: wear_level }),
    })),
);
export type CephDevice = z.infer<typeof DeviceList>[number];

/** The reply of "osd stat". `outline` changes when an OSD is made or purged, or goes up, down, in or out. */
export const OsdStat = z
  .object({
    epoch: z.number(),
    num_osds: z.number().optional(),
    num_up_osds: z.number().optional(),
    osd_up_since: z.number().optional(),
    num_in_osds: z.number().optional(),
    osd_in_since: z.number().optional(),
  })
  .transform(({ epoch, ...rest }) => ({ epoch, outline: JSON.stringify(rest) }));

export function parseReply<T>(schema: z.ZodType<T>, text: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // Ceph prints some floats as nan or inf, which is not JSON.
    value = JSON.parse(text.replaceAll(/"(?:[^"\\]|\\.)*"|-?\b(nan|inf)\b/g, (all, bad) => (bad ? 'null' : all)));
  }
  return schema.parse(value);
}
