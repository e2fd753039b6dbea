import { type Logger, messageOf, pause } from '@spirula/runtime';
import type { JsMsg, KV, NatsConnection } from 'nats';
import { consumerName, decode, Key, keyText, type Service, type Track } from './catalogue.ts';
import { buckets, leaseMs, openBucket, workStream } from './topology.ts';

/** What a handler wants next: nothing until the next hint, or another reconcile after a delay. */
export type Outcome = 'done' | { againInMs: number };

export interface WorkOptions {
  service: Service;
  track: Track;
  /** How many keys are reconciled at a time. */
  concurrency?: number;
  handle(key: Key): Promise<Outcome>;
  /** Whether an error says nothing about the key, and so does not count towards parking the key. */
  isOutage(error: unknown): boolean;
  /**
   * This is called at each failure of a parked key: one that has failed so often that it is now retried only rarely.
   */
  onParked(key: Key, error: unknown, first: boolean): void;
  log: Logger;
  signal: AbortSignal;
}

const lockedRetryMs = 200;
const failuresToPark = 12;
const parkedMs = 300_000;

/**
 * Returns the delay before a key is retried after so many failures in a row. A new hint for the key is handled at once
 * regardless.
 */
const restAfter = (failures: number, parked: boolean): number =>
  parked ? parkedMs : Math.min(100 * 2 ** failures, 30_000);

export async function work(connection: NatsConnection, options: WorkOptions): Promise<void> {
  const worker = new Worker(options);
  while (!options.signal.aborted) {
    await worker.consume(connection).catch((error: unknown) => {
      options.log.warn({ error: messageOf(error) }, 'the bus is not ready');
    });
    await pause(500, options.signal);
  }
  await worker.finish();
}

class Worker {
  readonly #options: WorkOptions;
  /** The last reconcile that was started or queued for each key. Hints for one key are handled one after another. */
  readonly #passes = new Map<string, Promise<void>>();
  readonly #newest = new Map<string, JsMsg>();
  readonly #failures = new Map<string, { all: number; own: number }>();

  constructor(options: WorkOptions) {
    this.#options = options;
  }

  /**
   * Handles hints. Returns on shutdown, and whenever the consumer may be gone, as it is once the server has lost its
   * store.
   */
  async consume(connection: NatsConnection): Promise<void> {
    const { service, track, signal, concurrency = 16 } = this.#options;
    const locks = await openBucket(connection, buckets.locks);
    const consumer = await connection.jetstream().consumers.get(workStream, consumerName(service, track));
    const messages = await consumer.consume({ max_messages: 1, expires: 5000, abort_on_missing_resource: true });
    const check = setInterval(() => void consumer.info().catch(() => messages.stop()), leaseMs / 3);
    const stop = (): void => messages.stop();
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    try {
      for await (const message of messages) {
        this.#accept(message, locks);
        while (this.#passes.size >= concurrency) await Promise.race(this.#passes.values());
      }
    } finally {
      clearInterval(check);
      signal.removeEventListener('abort', stop);
    }
  }

  async finish(): Promise<void> {
    await Promise.all(this.#passes.values());
  }

  #accept(message: JsMsg, locks: KV): void {
    const key = decode(Key, message.data);
    if (!key) {
      this.#options.log.warn({ subject: message.subject }, 'dropped a message that is not a hint');
      message.term();
      return;
    }
    const id = keyText(key);
    this.#newest.set(id, message);
    const pass = (this.#passes.get(id) ?? Promise.resolve())
      .then(() => (this.#newest.get(id) === message ? this.#pass(key, message, locks) : undefined))
      .catch((error: unknown) =>
        this.#options.log.warn({ key: id, error: messageOf(error) }, 'could not answer the bus'),
      )
      .finally(() => {
        if (this.#passes.get(id) !== pass) return;
        this.#passes.delete(id);
        this.#newest.delete(id);
      });
    this.#passes.set(id, pass);
  }

  // The lock only avoids duplicate work. Compare-and-set and Ceph's own checks are what stop a worker that wakes up
  // late.
  async #pass(key: Key, message: JsMsg, locks: KV): Promise<void> {
    if (this.#options.signal.aborted) return message.nak();
    const lock = `${this.#options.service}.${keyText(key)}`;
    let revision = locks.create(lock, 'held').catch(() => undefined);
    if ((await revision) === undefined) return message.nak(lockedRetryMs);
    const renew = setInterval(() => {
      message.working();
      revision = revision
        .then((last) => (last === undefined ? last : locks.update(lock, 'held', last)))
        .catch(() => undefined);
    }, leaseMs / 3);
    const outcome = await this.#handle(key);
    clearInterval(renew);
    const previousSeq = await revision;
    if (previousSeq !== undefined) await locks.delete(lock, { previousSeq }).catch(() => {});
    return outcome === 'done' ? message.ack() : message.nak(Math.max(1, Math.round(outcome.againInMs)));
  }

  async #handle(key: Key): Promise<Outcome> {
    const id = keyText(key);
    try {
      const outcome = await this.#options.handle(key);
      this.#failures.delete(id);
      return outcome;
    } catch (error) {
      const outage = this.#options.isOutage(error);
      const before = this.#failures.get(id) ?? { all: 0, own: 0 };
      const failures = { all: before.all + 1, own: before.own + (outage ? 0 : 1) };
      this.#failures.set(id, failures);
      this.#options.log.error({ key: id, failures: failures.all, error: messageOf(error) }, 'pass failed');
      const parked = !outage && failures.own >= failuresToPark;
      if (parked) this.#options.onParked(key, error, failures.own === failuresToPark);
      return { againInMs: restAfter(failures.all, parked) };
    }
  }
}
