import {
  AckPolicy,
  type JetStreamManager,
  type JetStreamManagerOptions,
  type KV,
  nanos,
  type NatsConnection,
  NatsError,
  RetentionPolicy,
  type StreamConfig,
  type StreamInfo,
} from 'nats';
import { consumerName, services, tracks, workPrefix } from './catalogue.ts';

export const workStream = 'SPIRULA_WORK';
export const eventStream = 'SPIRULA_EVENTS';
export const buckets = { locks: 'SPIRULA_LOCKS', routes: 'SPIRULA_ROUTES', figures: 'SPIRULA_FIGURES' } as const;

/** How long a dead worker keeps its message and its lock. A live worker renews both. */
export const leaseMs = 6000;
/** How long a canary keeps its share of the work once the canary controller stops renewing its route. */
export const routeLifeMs = 15_000;

const lives = { [buckets.locks]: leaseMs, [buckets.routes]: routeLifeMs, [buckets.figures]: 3_600_000 };

const streams: Record<string, Partial<StreamConfig>> = {
  // The work stream keeps one message for each subject, so a newer hint for a key replaces the older hint and its
  // timer.
  [workStream]: { subjects: ['spirula.work.>'], retention: RetentionPolicy.Workqueue, max_msgs_per_subject: 1 },
  [eventStream]: {
    subjects: ['spirula.events.>'],
    max_age: nanos(30 * 86_400_000),
    max_bytes: 2 ** 30,
    deny_delete: true,
    deny_purge: true,
  },
};

/** Skipping the check that JetStream is enabled saves a round trip at each use. */
const unchecked: JetStreamManagerOptions = { checkAPI: false };

export const managerOf = (connection: NatsConnection): Promise<JetStreamManager> =>
  connection.jetstreamManager(unchecked);

/** Opens a key-value bucket. Reads go to the bucket's leader, so they are never stale. */
export const openBucket = (connection: NatsConnection, name: string): Promise<KV> =>
  connection.jetstream(unchecked).views.kv(name, { bindOnly: true, allow_direct: false });

/**
 * Creates the streams, buckets and consumers that are missing, and gives each stream and bucket at least `replicas`
 * replicas. Returns the work stream's creation time, which changes whenever that stream is recreated.
 */
export async function ensureTopology(connection: NatsConnection, replicas: number): Promise<string> {
  const manager = await managerOf(connection);
  const ensure = async (name: string, create: () => Promise<unknown>): Promise<StreamInfo> => {
    const info = await manager.streams.info(name).catch(async (error: unknown) => {
      if (!(error instanceof NatsError && error.api_error?.code === 404)) throw error;
      await create();
      return manager.streams.info(name);
    });
    return info.config.num_replicas < replicas ? manager.streams.update(name, { num_replicas: replicas }) : info;
  };
  const [work] = await Promise.all([
    ...Object.entries(streams).map(([name, config]) =>
      ensure(name, () => manager.streams.add({ name, ...config, num_replicas: replicas })),
    ),
    ...Object.entries(lives).map(([name, ttl]) =>
      ensure(`KV_${name}`, () => connection.jetstream().views.kv(name, { ttl, history: 1, replicas })),
    ),
  ]);

  const consumers = services.flatMap((service) => tracks.map((track) => ({ service, track })));
  for (const { service, track } of work?.state.consumer_count === consumers.length ? [] : consumers) {
    await manager.consumers.add(workStream, {
      durable_name: consumerName(service, track),
      filter_subject: `${workPrefix(service, track)}.>`,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(leaseMs),
      // There is no limit, because a hint that waits for its timer counts as pending, and must not keep other keys out.
      max_ack_pending: -1,
    });
  }
  return work?.created ?? '';
}
