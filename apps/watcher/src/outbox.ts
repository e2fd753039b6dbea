import { type Bus, Key, keyText } from '@spirula/bus';
import { type Logger, messageOf, pause } from '@spirula/runtime';
import type { Hint } from './routes.ts';

const batchSize = 64;

/** Sends each hint until the bus acknowledges it. Hints for one key that pile up meanwhile are merged into one. */
export class Outbox {
  readonly #pending = new Map<string, Hint>();
  readonly #bus: Pick<Bus, 'hint'>;
  readonly #log: Pick<Logger, 'warn'>;
  #sending = false;

  constructor(bus: Pick<Bus, 'hint'>, log: Pick<Logger, 'warn'>) {
    this.#bus = bus;
    this.#log = log;
  }

  add(hints: Hint[]): void {
    for (const [service, key] of hints) {
      // An invalid key is dropped. Anyone can label a pod, and the bus would for ever refuse a name that is not a valid
      // NATS subject.
      if (Key.safeParse(key).success) this.#pending.set(`${service} ${keyText(key)}`, [service, key]);
    }
    if (!this.#sending) void this.#send();
  }

  async #send(): Promise<void> {
    this.#sending = true;
    while (this.#pending.size > 0) {
      const batch = this.#pending.entries().take(batchSize).toArray();
      for (const [id] of batch) this.#pending.delete(id);
      const results = await Promise.allSettled(batch.map(([, hint]) => this.#bus.hint(...hint)));
      const failure = results.find((result) => result.status === 'rejected');
      if (!failure) continue;
      this.#log.warn({ error: messageOf(failure.reason) }, 'could not send hints');
      for (const [index, [id, hint]] of batch.entries())
        if (results[index]?.status === 'rejected') this.#pending.set(id, hint);
      await pause(500);
    }
    this.#sending = false;
  }
}
