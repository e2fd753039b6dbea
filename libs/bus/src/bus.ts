import { connect, DeliverPolicy, headers, type NatsConnection } from 'nats';
import {
  decode,
  eventSubject,
  type Key,
  keyText,
  noCluster,
  type Service,
  SpirulaEvent,
  workPrefix,
} from './catalogue.ts';
import { ensureStreams, eventStream } from './topology.ts';
import { work, type WorkOptions } from './worker.ts';

export interface TapOptions {
  cluster?: string;
  since: Date;
  /** Keeps waiting for new events instead of ending with the last stored one. */
  follow: boolean;
}

export class Bus {
  readonly #connection: NatsConnection;

  private constructor(connection: NatsConnection) {
    this.#connection = connection;
  }

  /** A patient client waits for a server that is not there yet. Every client reconnects for ever. */
  static async connect(url: string, name: string, { patient }: { patient: boolean }): Promise<Bus> {
    const connection = await connect({
      servers: url.split(','),
      name,
      waitOnFirstConnect: patient,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 500,
      pingInterval: 5000,
      timeout: 5000,
    });
    return new Bus(connection);
  }

  /** Creates the streams if they are missing. The result changes when the bus has been emptied. */
  ensure(): Promise<string> {
    return ensureStreams(this.#connection);
  }

  async hint(service: Service, key: Key): Promise<void> {
    await this.#connection.jetstream().publish(`${workPrefix(service)}.${keyText(key)}`, JSON.stringify(key));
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

  /** Reads events without taking them from anyone. Throws if the stream goes away. */
  async *tap({ cluster = '*', since, follow }: TapOptions): AsyncGenerator<SpirulaEvent> {
    const consumer = await this.#connection.jetstream().consumers.get(eventStream, {
      filterSubjects: (cluster === '*' ? [cluster] : [cluster, noCluster]).map((name) => `spirula.events.${name}.>`),
      deliver_policy: DeliverPolicy.StartTime,
      opt_start_time: since.toISOString(),
    });
    if (!follow && (await consumer.info()).num_pending === 0) return;
    const messages = await consumer.consume({ abort_on_missing_resource: true });
    try {
      for await (const message of messages) {
        const event = decode(SpirulaEvent, message.data);
        if (event) yield event;
        if (!follow && message.info.pending === 0) return;
      }
    } finally {
      messages.stop();
    }
  }

  close(): Promise<void> {
    return this.#connection.close();
  }
}
