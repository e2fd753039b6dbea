import { z } from 'zod';

const flag = z.number().transform((value) => value === 1);

export const OsdMap = z.object({
  epoch: z.number(),
  fsid: z.string(),
  pools: z.array(z.object({ pg_num: z.number() })),
  osds: z.array(
    z
      .object({
        osd: z.number(),
        uuid: z.string(),
        up: flag,
        in: flag,
        up_from: z.number(),
        state: z.array(z.string()),
      })
      .transform(({ osd, state, up_from, ...rest }) => ({
        id: osd,
        ...rest,
        /** The epoch in which it last came up. */
        upFrom: up_from,
        destroyed: state.includes('destroyed'),
        /** Created, but it has never booted. */
        fresh: state.includes('new'),
      })),
  ),
});
export type OsdMap = z.infer<typeof OsdMap>;
export type CephOsd = OsdMap['osds'][number];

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
});
export type Pg = z.infer<typeof Pg>;

export const PgDump = z.object({ pg_ready: z.boolean(), pg_stats: z.array(Pg).default([]) });
export type PgDump = z.infer<typeof PgDump>;

export const OkToStop = z.object({ ok_to_stop: z.boolean() });
export const SafeToDestroy = z.object({ safe_to_destroy: z.array(z.number()) });
export const Versions = z.object({ osd: z.record(z.string(), z.number()).default({}) });
export const AuthKey = z.object({ key: z.string() });
export const OsdTree = z.object({ nodes: z.array(z.object({ id: z.number(), crush_weight: z.number().optional() })) });

/** Ceph prints some floats as nan or inf, which is not JSON. */
export function parseReply<T>(schema: z.ZodType<T>, text: string): T {
  return schema.parse(
    JSON.parse(text.replaceAll(/"(?:[^"\\]|\\.)*"|-?\b(nan|inf)\b/g, (all, bad) => (bad ? 'null' : all))),
  );
}
