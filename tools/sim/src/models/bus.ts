import { type Key, keyText, leaseMs, type Outcome, type Route, type Service, type Track } from '@spirula/bus';
import type { Time } from './time.ts';

export interface Worker {
  /** False while it is dead or frozen. */
  isAlive(): boolean;
  /** Resolves when its pass has ended. */
  take(key: Key): Promise<Outcome>;
}

interface Message {
  service: Service;
  track: Track;
  key: Key;
}

/** JetStream as the services use it: one message for each key, locks that expire, and redelivery. */
export class BusModel {
  /** This number changes when the bus has been emptied. */
  mark = 0;
  readonly routes = new Map<string, Route>();
  readonly #time: Time;
  readonly #messages = new Map<string, Message>();
  /** The messages that wait for a lock or a worker. */
  readonly #ready = new Map<string, Message>();
  readonly #locks = new Map<string, { worker: Worker; seenAt: number }>();
  readonly #leases = new Map<string, { holder: string; until: number }>();
  readonly #workers = new Map<string, Worker[]>();
  #turn = 0;

  constructor(time: Time) {
    this.#time = time;
  }

  hint(service: Service, key: Key, track: Track = 'stable'): void {
    const subject = `${service}.${track}.${keyText(key)}`;
    const waiting = this.#ready.has(subject);
    if (waiting) return;
    const message = { service, track, key };
    this.#messages.set(subject, message);
    this.#offer(subject, message);
  }

  join(service: Service, track: Track, worker: Worker): void {
    const queue = `${service}.${track}`;
    this.#workers.set(queue, [...(this.#workers.get(queue) ?? []), worker]);
  }

  lease(name: string, holder: string): boolean {
    const lease = this.#leases.get(name);
    if (lease && lease.holder !== holder && lease.until > Date.now()) return false;
    this.#leases.set(name, { holder, until: Date.now() + leaseMs });
    return true;
  }

  /** Hands over the canary track's messages of services that have no route any more. */
  reclaim(resend: (service: Service, key: Key) => void): void {
    for (const [subject, { service, track, key }] of this.#messages) {
      if (track === 'stable' || this.routes.has(service)) continue;
      this.#messages.delete(subject);
      this.#ready.delete(subject);
      resend(service, key);
    }
  }

  empty(): void {
    this.mark++;
    for (const part of [this.#messages, this.#ready, this.#locks, this.#leases, this.routes]) part.clear();
  }

  #offer(subject: string, message: Message, leastMs = 1): void {
    this.#ready.set(subject, message);
    this.#time.soon(leastMs, leastMs + 10, () => this.#deliver(subject, message));
  }

  #deliver(subject: string, message: Message): void {
    if (this.#ready.get(subject) !== message) return;
    const { service, track, key } = message;
    const name = `${service}.${keyText(key)}`;
    const alive = this.#workers.get(`${service}.${track}`)?.filter((one) => one.isAlive()) ?? [];
    const held = this.#locks.get(name);
    if (held?.worker.isAlive()) held.seenAt = Date.now();
    const worker = alive[this.#turn++ % alive.length];
    if (!worker || (held && held.seenAt + leaseMs > Date.now()))
      return this.#offer(subject, message, held?.worker.isAlive() ? 40 : 200);

    this.#ready.delete(subject);
    const lock = { worker, seenAt: Date.now() };
    this.#locks.set(name, lock);
    let answered = false;
    const again = (): void => {
      if (this.#messages.get(subject) === message && !this.#ready.has(subject)) this.#offer(subject, message);
    };
    const overdue = (): void => {
      if (answered) return;
      if (worker.isAlive()) this.#time.soon(leaseMs, leaseMs, overdue);
      else again();
    };
    this.#time.soon(leaseMs, leaseMs, overdue);
    void worker.take(key).then((outcome) => {
      answered = true;
      if (this.#locks.get(name) === lock) this.#locks.delete(name);
      if (outcome !== 'done') this.#time.soon(outcome.againInMs, outcome.againInMs, again);
      else if (this.#messages.get(subject) === message) this.#messages.delete(subject);
    });
  }
}
