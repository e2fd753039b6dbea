import { gunzipSync, gzipSync } from 'node:zlib';
import type { NatsConnection } from 'nats';
import {
  consumerName,
  decode,
  Figures,
  Key,
  Route,
  type Service,
  services,
  ShadowCase,
  shadowSubject,
  type Track,
} from './catalogue.ts';
import { buckets, managerOf, openBucket, workStream } from './topology.ts';

/** What the bus carries for canaries: their routes, their figures, and the facts for shadows. */
export class Canaries {
  readonly #connection: NatsConnection;

  constructor(connection: NatsConnection) {
    this.#connection = connection;
  }

  async route(service: string): Promise<Route | undefined> {
    const entry = await (await openBucket(this.#connection, buckets.routes)).get(service);
    return entry ? decode(Route, entry.value) : undefined;
  }

  /** Sets or clears a service's route. Without a route, all of the service's work goes to the stable track. */
  async setRoute(service: string, route: Route | undefined): Promise<void> {
    await (await openBucket(this.#connection, buckets.routes)).put(service, JSON.stringify(route ?? null));
  }

  async report(service: string, canary: string, instance: string, figures: Figures): Promise<void> {
    const bucket = await openBucket(this.#connection, buckets.figures);
    await bucket.put(`${service}.${canary}.${figures.track}.${instance}`, JSON.stringify(figures));
  }

  /** Returns the figures of every process that has reported for this canary, whether or not it is still running. */
  async figures(service: string, canary: string): Promise<Figures[]> {
    const prefix = `$KV.${buckets.figures}.`;
    const subjects = await this.#subjects(`KV_${buckets.figures}`, `${prefix}${service}.${canary}.>`);
    const bucket = await openBucket(this.#connection, buckets.figures);
    const entries = await Promise.all(subjects.map((subject) => bucket.get(subject.slice(prefix.length))));
    return entries.flatMap((entry) => (entry && decode(Figures, entry.value)) ?? []);
  }

  /** Returns the number of hints that no worker has taken. Hints that wait for a timer do not count. */
  async backlog(service: Service, track: Track): Promise<number> {
    const manager = await managerOf(this.#connection);
    return (await manager.consumers.info(workStream, consumerName(service, track))).num_pending;
  }

  /**
   * Removes from the bus the hints of every canary that has no route, including hints that wait for a timer, and passes
   * each hint to `resend`.
   */
  async reclaim(resend: (service: Service, key: Key) => void): Promise<void> {
    const subjects = await this.#subjects(workStream, 'spirula.work.*.canary.>');
    for (const service of services) {
      const own = subjects.map((subject) => subject.split('.')).filter((tokens) => tokens[2] === service);
      if (own.length === 0 || (await this.route(service))) continue;
      for (const tokens of own) {
        const [kind, namespace, ...name] = tokens.slice(4);
        const key = Key.safeParse({ kind, namespace, name: name.join('.') }).data;
        try {
          await (await managerOf(this.#connection)).streams.purge(workStream, { filter: tokens.join('.') });
        } finally {
          if (key) resend(service, key);
        }
      }
    }
  }

  /**
   * Sends a decision to the service's shadow. The message is not stored, and nothing waits for the shadow. Throws if
   * the message is larger than the server allows.
   */
  share(service: string, shadowCase: ShadowCase): void {
    this.#connection.publish(shadowSubject(service), gzipSync(JSON.stringify(shadowCase), { level: 1 }));
  }

  onShared(service: string, take: (shadowCase: ShadowCase) => void): void {
    this.#connection.subscribe(shadowSubject(service), {
      queue: 'shadow',
      callback(error, message) {
        const shadowCase = error ? undefined : decode(ShadowCase, message.data, gunzipSync);
        if (shadowCase) take(shadowCase);
      },
    });
  }

  async #subjects(stream: string, filter: string): Promise<string[]> {
    const { state } = await (await managerOf(this.#connection)).streams.info(stream, { subjects_filter: filter });
    return Object.keys(state.subjects ?? {});
  }
}
