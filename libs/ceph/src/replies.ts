import { z } from 'zod';

const flag = z.number().transform((value) => value === 1);

const Pool = z.object({
  pool: z.number(),
  pool_name: z.string(),
  type: z.number(),
  size: z.number(),
  min_size: z.number(),
  pg_num: z.number(),
  crush_rule: z.number(),
  erasure_code_profile: z.string(),
});
const erasureCoded = 3;

const CephOsd = z
  .object({
    osd: z.number(),
    uuid: z.string(),
    up: flag,
    in: flag,
    up_from: z.number(),
    down_at: z.number(),
    state: z.array(z.string()),
  })
  .transform(({ osd, state, up_from, down_at, ...rest }) => ({
    id: osd,
    ...rest,
    /** The epoch in which it last came up. */
    upFrom: up_from,
    /** The epoch in which it last went down. */
    downAt: down_at,
    destroyed: state.includes('destroyed'),
    /** Created, but it has never booted. */
    fresh: state.includes('new'),
  }));
export type CephOsd = z.infer<typeof CephOsd>;

export const OsdMap = z
  .object({
    epoch: z.number(),
    fsid: z.string(),
    flags_set: z.array(z.string()),
    backfillfull_ratio: z.number(),
    require_min_compat_client: z.string(),
    pools: z.array(Pool),
    osds: z.array(CephOsd),
    pg_upmap: z.array(z.object({ pgid: z.string(), osds: z.array(z.number()) })),
    pg_upmap_items: z.array(z.object({ pgid: z.string(), mappings: z.array(z.object({ to: z.number() })) })),
    erasure_code_profiles: z.record(z.string(), z.object({ k: z.coerce.number().optional() })),
  })
  .transform((map) => ({
    epoch: map.epoch,
    fsid: map.fsid,
    osds: map.osds,
    flags: map.flags_set,
    backfillfull: map.backfillfull_ratio,
    /** Every release from Luminous on sorts after the older ones. */
    allowsUpmap: map.require_min_compat_client >= 'luminous' && map.require_min_compat_client !== 'unknown',
    pools: map.pools.map(({ type, erasure_code_profile, ...pool }) => ({
      ...pool,
      /** Each OSD of a PG holds one such part of its bytes. Undefined for a replicated pool. */
      dataShards: type === erasureCoded ? (map.erasure_code_profiles[erasure_code_profile]?.k ?? 1) : undefined,
    })),
    /** PGs that are placed whole by a pg-upmap entry. The balancer never makes one. */
    pins: new Map(map.pg_upmap.map(({ pgid, osds }) => [pgid, osds])),
    /** The OSDs to which pg-upmap-items entries, such as the balancer's, send each PG. */
    redirects: new Map(map.pg_upmap_items.map(({ pgid, mappings }) => [pgid, mappings.map(({ to }) => to)])),
  }));
export type OsdMap = z.infer<typeof OsdMap>;
export type Pool = OsdMap['pools'][number];

export const Status = z
  .object({
    health: z.object({ status: z.string() }),
    osdmap: z.object({ epoch: z.number() }),
    pgmap: z.object({ pgs_by_state: z.array(z.object({ state_name: z.string(), count: z.number() })).default([]) }),
  })
  .transform(({ health, osdmap, pgmap }) => ({
    health: health.status,
    epoch: osdmap.epoch,
    pgStates: pgmap.pgs_by_state,
  }));
export type Status = z.infer<typeof Status>;

const Pg = z.object({
  pgid: z.string(),
  state: z.string(),
  up: z.array(z.number()),
  acting: z.array(z.number()),
  reported_epoch: z.coerce.number(),
  /** While it is not clean: those with every object, as "3", or "3(1)" for a shard. */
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

export const PgDump = z.object({ pg_ready: z.boolean(), pg_stats: z.array(Pg).default([]) });
export type PgDump = z.infer<typeof PgDump>;

export const OkToStop = z.object({ ok_to_stop: z.boolean() });
export const SafeToDestroy = z.object({ safe_to_destroy: z.array(z.number()) });
export const Versions = z.object({ osd: z.record(z.string(), z.number()).default({}) });
export const AuthKey = z.object({ key: z.string() });
export const OsdTree = z.object({
  nodes: z.array(
    z.object({
      id: z.number(),
      name: z.string(),
      type: z.string(),
      children: z.array(z.number()).default([]),
      crush_weight: z.number().optional(),
    }),
  ),
});
export type OsdTree = z.infer<typeof OsdTree>;
export const CrushRules = z.array(
  z.object({
    rule_id: z.number(),
    steps: z.array(z.object({ op: z.string(), type: z.string().optional(), item_name: z.string().optional() })),
  }),
);
export type CrushRules = z.infer<typeof CrushRules>;
export const OsdDf = z.object({ nodes: z.array(z.object({ id: z.number(), kb: z.number(), kb_used: z.number() })) });
export const OsdMetadata = z.object({ bluestore_bdev_size: z.coerce.number().optional() });

/** Ceph prints some floats as nan or inf, which is not JSON. */
export function parseReply<T>(schema: z.ZodType<T>, text: string): T {
  return schema.parse(
    JSON.parse(text.replaceAll(/"(?:[^"\\]|\\.)*"|-?\b(nan|inf)\b/g, (all, bad) => (bad ? 'null' : all))),
  );
}
