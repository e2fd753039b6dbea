import { z } from 'zod';

// The schemas here ignore fields that they do not know, because two versions of a service run side by side.

/** The services that take hints. */
export const services = [
  'provisioner',
  'health-monitor',
  'remover',
  'crypt-close',
  'rescheduler',
  'rook-migrator',
  'maintainer',
  'canary-controller',
] as const;
export type Service = (typeof services)[number];

export const tracks = ['stable', 'canary'] as const;
export type Track = (typeof tracks)[number];

/**
 * The content of a hint: the key of something to reconcile. A hint carries no facts, so a lost, repeated or forged hint
 * changes no outcome.
 */
export const Key = z.object({
  kind: z.enum([
    'cluster',
    'sets',
    'node',
    'operation',
    'history',
    'update',
    'budget',
    'health',
    'placement',
    'evacuation',
    'clients',
    'canary',
  ]),
  namespace: z.string().regex(/^[a-z0-9-]{1,63}$/),
  name: z.string().regex(/^[a-z0-9-]+(\.[a-z0-9-]+)*$/),
});
export type Key = z.infer<typeof Key>;

export const keyText = ({ kind, namespace, name }: Key): string => `${kind}.${namespace}.${name}`;

export const workPrefix = (service: Service, track: Track): string => `spirula.work.${service}.${track}`;
export const consumerName = (service: Service, track: Track): string => `${service}-${track}`;
export const shadowSubject = (service: string): string => `spirula.shadow.${service}`;

/**
 * A route says that a service has a canary, and which keys belong to the canary. The route expires unless the
 * canary controller renews it.
 */
export const Route = z.object({
  canary: z.string().describe('The uid of the ServiceCanary.'),
  shadow: z.boolean(),
  weights: z.array(z.object({ percent: z.number(), since: z.string() })).describe('Each step so far, oldest first.'),
});
export type Route = z.infer<typeof Route>;

export const Tally = z.object({
  step: z.number().describe('How many steps the canary had begun.'),
  kind: z.string(),
  passes: z.number(),
  errors: z.number(),
  ms: z.number(),
});
export type Tally = z.infer<typeof Tally>;

/** The counts that one process has gathered since a canary began. */
export const Figures = z.object({
  track: z.string(),
  tallies: z.array(Tally),
  unshared: z.number().default(0).describe('Decisions whose facts could not be sent to the shadow.'),
  differences: z.number().default(0),
  examples: z.array(z.object({ key: z.string(), stable: z.string(), shadow: z.string(), at: z.string() })).default([]),
});
export type Figures = z.infer<typeof Figures>;

/** A decision of the stable track, for a shadow to make again. */
export const ShadowCase = z.object({
  canary: z.string(),
  key: Key,
  decider: z.string(),
  facts: z.string().describe("The decider's arguments, in devalue's encoding."),
  step: z.string().describe('What stable decided, likewise.'),
});
export type ShadowCase = z.infer<typeof ShadowCase>;

/** This stands in for the cluster's name in an event that is about no cluster. No OsdCluster can have this name. */
export const noCluster = '_';

export const EventData = z.object({
  namespace: z.string(),
  cluster: z.string(),
  message: z.string(),
  /** The version of Spirula that published the event. */
  version: z.string(),
  operation: z.string().optional(),
  action: z.string().optional(),
  /** The ids of an operation's OSDs. If there is only one, `osd` and `uuid` are set too. */
  osds: z.array(z.number()).optional(),
  node: z.string().optional(),
  osd: z.number().optional(),
  uuid: z.string().optional(),
  requester: z.string().optional().describe('The Kubernetes user who asked, "spirula", or "unnamed".'),
  track: z.string().optional(),
  facts: z.unknown().optional().describe('What a decision was made on, in outline.'),
  step: z.unknown().optional().describe('What was decided.'),
  act: z.unknown().optional().describe('The request to Kubernetes, or the command to Ceph.'),
  error: z.string().optional().describe('Why an act failed. After a timeout it may have been carried out.'),
});
export type EventData = z.infer<typeof EventData>;

/** A CloudEvent in structured mode. */
export const SpirulaEvent = z.object({
  specversion: z.literal('1.0'),
  id: z.string(),
  source: z.string(),
  /** The type has the form dev.spirula.<subject>.<verb>. */
  type: z.string(),
  subject: z.string(),
  time: z.string(),
  traceparent: z.string().optional().describe("W3C Trace Context. A request's trace id is its uid."),
  data: EventData,
});
export type SpirulaEvent = z.infer<typeof SpirulaEvent>;

export const typePrefix = 'dev.spirula.';

/** Whether the event is a single decision or act, as opposed to one that is meant for people. */
export const isDetail = ({ type }: SpirulaEvent): boolean => /^dev\.spirula\.(decision|act)\./.test(type);

/** Whether the event says what a person did. */
export const isChange = ({ type }: SpirulaEvent): boolean => type.startsWith(`${typePrefix}change.`);

export function eventSubject({ type, data }: SpirulaEvent): string {
  return `spirula.events.${data.cluster}.${type.slice(typePrefix.length)}`;
}

/** Parses a message's bytes with the schema. Returns undefined for anything that is not the expected message. */
export function decode<T>(
  schema: z.ZodType<T>,
  bytes: Uint8Array,
  unpack: (bytes: Uint8Array) => Buffer = (same) => Buffer.from(same),
): T | undefined {
  try {
    return schema.parse(JSON.parse(unpack(bytes).toString()));
  } catch {
    return undefined;
  }
}
