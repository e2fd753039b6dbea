import { z } from 'zod';

// Objects here ignore fields they do not know, because two versions of a service run side by side.

export type Service = 'provisioner' | 'health-monitor' | 'remover' | 'crypt-close' | 'rescheduler';

/** A hint: "look at this". It carries no facts, so a lost, repeated or forged one changes no outcome. */
export const Key = z.object({
  kind: z.enum(['cluster', 'sets', 'node', 'operation', 'update', 'budget', 'health', 'placement', 'evacuation']),
  namespace: z.string().regex(/^[a-z0-9-]{1,63}$/),
  name: z.string().regex(/^[a-z0-9-]+(\.[a-z0-9-]+)*$/),
});
export type Key = z.infer<typeof Key>;

export const keyText = ({ kind, namespace, name }: Key): string => `${kind}.${namespace}.${name}`;

const track = 'stable';
export const workPrefix = (service: Service): string => `spirula.work.${service}.${track}`;
export const consumerName = (service: Service): string => `${service}-${track}`;

/** In place of a cluster's name, for an event that is about none. No OsdCluster can be called this. */
export const noCluster = '_';

export const EventData = z.object({
  namespace: z.string(),
  cluster: z.string(),
  message: z.string(),
  /** The version of Spirula that decided. */
  version: z.string(),
  operation: z.string().optional(),
  action: z.string().optional(),
  /** Those of an operation. With only one, `osd` and `uuid` are set too. */
  osds: z.array(z.number()).optional(),
  node: z.string().optional(),
  osd: z.number().optional(),
  uuid: z.string().optional(),
});
export type EventData = z.infer<typeof EventData>;

/** A CloudEvent in structured mode. */
export const SpirulaEvent = z.object({
  specversion: z.literal('1.0'),
  id: z.string(),
  source: z.string(),
  /** dev.spirula.<subject>.<verb> */
  type: z.string(),
  subject: z.string(),
  time: z.string(),
  data: EventData,
});
export type SpirulaEvent = z.infer<typeof SpirulaEvent>;

export const typePrefix = 'dev.spirula.';

export function eventSubject({ type, data }: SpirulaEvent): string {
  return `spirula.events.${data.cluster}.${type.slice(typePrefix.length)}`;
}

/** Undefined for anything that is not the expected message. */
export function decode<T>(schema: z.ZodType<T>, bytes: Uint8Array): T | undefined {
  try {
    return schema.parse(JSON.parse(Buffer.from(bytes).toString()));
  } catch {
    return undefined;
  }
}
