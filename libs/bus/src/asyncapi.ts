import { version } from '@spirula/runtime';
import { z } from 'zod';
import { Key, services, ShadowCase, SpirulaEvent, tracks } from './catalogue.ts';
import { eventStream, workStream } from './topology.ts';

interface Channel {
  address: string;
  description: string;
  parameters: Record<string, { description?: string; enum?: readonly string[] }>;
  schema: z.ZodType;
  contentType: string;
}

const channels: Record<string, Channel> = {
  events: {
    address: 'spirula.events.{cluster}.{subject}.{verb}',
    description: `What was decided and done, as CloudEvents in the stream ${eventStream}. Any number of taps can read it.`,
    parameters: {
      cluster: { description: 'The OsdCluster, or _ for an event that is about none.' },
      subject: { description: 'cluster, node, osd, operation, placement, canary, service, change, decision or act.' },
      verb: { description: 'What happened. For a decision, which rule made it. For an act, kubernetes or ceph.' },
    },
    schema: SpirulaEvent,
    contentType: 'application/cloudevents+json',
  },
  hints: {
    address: 'spirula.work.{service}.{track}.{kind}.{namespace}.{name}',
    description: `"Look at this key", in the work queue ${workStream}. It carries no facts. The name may have dots.`,
    parameters: {
      service: { enum: services },
      track: { enum: tracks },
      kind: { enum: Key.shape.kind.options },
      namespace: {},
      name: {},
    },
    schema: Key,
    contentType: 'application/json',
  },
  shadows: {
    address: 'spirula.shadow.{service}',
    description: "Stable's decisions, for a shadow to make again, as gzipped JSON. They are not stored.",
    parameters: { service: { enum: services } },
    schema: ShadowCase,
    contentType: 'application/gzip',
  },
};

export function asyncApi(): object {
  const each = (make: (name: string, channel: Channel) => object): object =>
    Object.fromEntries(Object.entries(channels).map(([name, channel]) => [name, make(name, channel)]));
  return {
    asyncapi: '3.0.0',
    info: {
      title: 'Spirula',
      version,
      description: 'The messages on NATS. Readers must ignore fields that they do not know.',
    },
    channels: each((name, { schema, contentType, ...channel }) => ({
      ...channel,
      messages: { [name]: { contentType, payload: z.toJSONSchema(schema, { target: 'draft-7', io: 'input' }) } },
    })),
    operations: each((name) => ({ action: 'send', channel: { $ref: `#/channels/${name}` } })),
  };
}
