import { pause } from '@spirula/runtime';
import { type Consumer, DeliverPolicy, headers, type NatsConnection, NatsError } from 'nats';
import { Canaries } from './canaries.ts';
import {
  decode,
  eventSubject,
  type Key,
  keyText,
  noCluster,
  type Service,
  SpirulaEvent,
  type Track,
  workPrefix,
} from './catalogue.ts';
import { type ConnectOptions, connectTo } from './connect.ts';
import { read } from './read.ts';
import { buckets, ensureTopology, eventStream, managerOf, openBucket } from './topology.ts';
import { work, type WorkOptions } from './worker.ts';

export interface TapOptions {
  cluster?: string;
  since: Date;
  /** Whether to keep waiting for new events, instead of ending with the last stored one. */
  follow: boolean;
}

const wrongRevision = 10_071;

export class Bus {
  readonly canaries: Canaries;
  readonly #connection: NatsConnection;

  private constructor(connection: NatsConnection) {
    this.#connection = connection;
    this.canaries = new Canaries(connection);
  }

  static async connect(url: string, name: string, options: ConnectOptions): Promise<Bus> {
    return new Bus(await connectTo(url, name, options));
  }

  /**
   * Creates the streams, buckets and consumers that the bus lacks, which only the watcher is permitted to do. Returns a
   * value that changes when the bus has been emptied.
   */
  ensure(replicas = 1): Promise<string> {
    return ensureTopology(this.#connection, replicas);
  }

  /**
   * Sends a hint, which asks a service to reconcile a key. Senders know nothing of canaries: a worker forwards a hint
   * that belongs to the other track.
   */
  async hint(service: Service, key: Key, track: Track = 'stable'): Promise<void> {
    await this.#connection.jetstream().publish(`${workPrefix(service, track)}.${keyText(key)}`, JSON.stringify(key));
  }

  /** Takes or renews a lease that lasts a few seconds. Returns false if another holder has the lease. */
  async lease(name: string, holder: string): Promise<boolean> {
    const locks = await openBucket(this.#connection, buckets.locks);
    const entry = await locks.get(name);
    if (entry && entry.length > 0 && entry.string() !== holder) return false;
    return locks.put(name, holder, { previousSeq: entry?.revision ?? 0 }).then(
      () => true,
      (error: unknown) => {
        if (error instanceof NatsError && error.api_error?.err_code === wrongRevision) return false;
        throw error;
      },
    );
  }

  /** Ends a lease early, if this holder has it. */
  async resign(name: string, holder: string): Promise<void> {
    const locks = await openBucket(this.#connection, buckets.locks);
    const entry = await locks.get(name);
    if (entry?.string() === holder) await locks.delete(name, { previousSeq: entry.revision });
  }

  /** Resolves once the stream has stored the event. */
  async publish(event: SpirulaEvent): Promise<void> {
    const contentType = headers();
    contentType.set('Content-Type', 'application/cloudevents+json');
    await this.#connection.jetstream().publish(eventSubject(event), JSON.stringify(event), {
      msgID: `${event.source}/${event.id}`,
      headers: contentType,
    });
  }

  /** Handles a service's hints until the signal aborts. */
  work(options: WorkOptions): Promise<void> {
    return work(this.#connection, options);
  }

  /** Reads events without consuming them, so that every other reader gets them too. Throws if the stream goes away. */
  async *tap({ cluster = '*', since, follow }: TapOptions): AsyncGenerator<SpirulaEvent> {
    const open = (): Promise<Consumer> =>
      this.#connection.jetstream().consumers.get(eventStream, {
        filterSubjects: (cluster === '*' ? [cluster] : [cluster, noCluster]).map((name) => `spirula.events.${name}.>`),
        deliver_policy: DeliverPolicy.StartTime,
        opt_start_time: since.toISOString(),
      });
    for await (const message of read(open, { follow })) {
      const event = decode(SpirulaEvent, message.data);
      if (event) yield event;
    }
  }

  /**
   * Returns the event stream's creation time, which identifies the stream, and the sequence numbers of the first and
   * last message that it holds.
   */
  async eventRange(): Promise<{ stream: string; first: number; last: number }> {
    const { created, state } = await (await managerOf(this.#connection)).streams.info(eventStream);
    return { stream: created, first: state.first_seq, last: state.last_seq };
  }

  /**
   * Passes every message from the sequence number `from` on to `take`, unparsed and in order, until the signal aborts.
   */
  async follow(
    from: number,
    signal: AbortSignal,
    take: (sequence: number, text: string) => Promise<void>,
  ): Promise<void> {
    const open = (): Promise<Consumer> =>
      this.#connection.jetstream().consumers.get(eventStream, { opt_start_seq: from });
    for await (const message of read(open, { follow: true, signal })) await take(message.seq, message.string());
  }

  /**
   * Closes the connection. The last acknowledgements are flushed first, unless the server does not answer in a second.
   */
  async close(): Promise<void> {
    const patience = new AbortController();
    await Promise.race([this.#connection.flush().catch(() => {}), pause(1000, patience.signal)]);
    patience.abort();
    await this.#connection.close();
  }
}
