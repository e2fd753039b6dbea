import { AckPolicy, type KV, nanos, type NatsConnection, NatsError, RetentionPolicy, type StreamConfig } from 'nats';
import { consumerName, type Service, workPrefix } from './catalogue.ts';

export const workStream = 'SPIRULA_WORK';
export const eventStream = 'SPIRULA_EVENTS';

/** How long a dead worker keeps its message and its lock. A live one renews both. */
export const leaseMs = 6000;

const streams: Partial<StreamConfig>[] = [
  // One message a subject: a newer hint for a key replaces the older one, timer and all.
  { name: workStream, subjects: ['spirula.work.>'], retention: RetentionPolicy.Workqueue, max_msgs_per_subject: 1 },
  { name: eventStream, subjects: ['spirula.events.>'], max_age: nanos(30 * 86_400_000), max_bytes: 2 ** 30 },
];

const isMissing = (error: unknown): boolean => error instanceof NatsError && error.api_error?.code === 404;

/** Creates the streams that are missing. Returns a mark that changes whenever the work stream is made anew. */
export async function ensureStreams(connection: NatsConnection): Promise<string> {
  const manager = await connection.jetstreamManager({ checkAPI: false });
  const infos = await Promise.all(
    streams.map((config) =>
      manager.streams.info(config.name ?? '').catch((error: unknown) => {
        if (isMissing(error)) return manager.streams.add(config);
        throw error;
      }),
    ),
  );
  return infos[0]?.created ?? '';
}

/** Creates what a service's workers share: their consumer, and the bucket of locks, which is returned. */
export async function ensureConsumer(connection: NatsConnection, service: Service): Promise<KV> {
  await ensureStreams(connection);
  const manager = await connection.jetstreamManager({ checkAPI: false });
  await manager.consumers.add(workStream, {
    durable_name: consumerName(service),
    filter_subject: `${workPrefix(service)}.>`,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(leaseMs),
    // A key that waits for its timer counts as pending, and must not keep other keys out.
    max_ack_pending: -1,
  });
  return connection.jetstream().views.kv('SPIRULA_LOCKS', { ttl: leaseMs, history: 1 });
}
