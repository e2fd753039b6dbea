import { hostname } from 'node:os';
import { OsdCluster } from '@spirula/api';
import type { Key, Service } from '@spirula/bus';
import { type Context, trackFor } from '@spirula/controller';
import { messageOf, pause, readEnv } from '@spirula/runtime';
import { z } from 'zod';
import { Outbox } from './outbox.ts';
import { Pacer } from './pacer.ts';
import { forEverything, type Hint, type World } from './routes.ts';

const resyncMs = 300_000;
const busCheckMs = 2000;
/** A watcher asks the API server this often, and gives up the lead once it has had no answer for `blindMs`. */
const [probeMs, blindMs] = [15_000, 60_000];

/** Elects the one watcher of each track that sends hints. The others watch too, so that they can take over at once. */
export class HintLeader {
  readonly #context: Context;
  readonly #pacer: Pacer;
  #active = false;
  #askedAt = Date.now();
  #answeredAt = Date.now();

  constructor(context: Context) {
    this.#context = context;
    const outbox = new Outbox({ hint: (service, key) => this.#hint(service, key) }, context.log);
    this.#pacer = new Pacer((hints) => outbox.add(hints));
  }

  get active(): boolean {
    return this.#active;
  }

  /**
   * Sends the hints if this watcher is the leader. A canary sends only the hints for its share of the keys. The stable
   * watcher sends those as well, since nobody would notice a hint that the canary failed to send.
   */
  send(hints: Hint[], isRoutine = false): void {
    const { track, router } = this.#context;
    const isOwn = ([, key]: Hint): boolean => track === 'stable' || trackFor(router.route, key) === track;
    if (this.#active) this.#pacer.add(hints.filter(isOwn), isRoutine);
  }

  /** Keeps the bus set up, and holds the leader's lease or waits for it, until shutdown. */
  async keep(world: World): Promise<void> {
    const { bus, log, track, router, signal } = this.#context;
    const { SPIRULA_NATS_REPLICAS: replicas } = readEnv({
      SPIRULA_NATS_REPLICAS: z.coerce.number().int().min(1).max(5).default(1),
    });
    // The lease is held under the host name, so that a container that restarts does not wait for its own lease.
    const lease = [`watcher.${track}`, hostname()] as const;
    let last = { mark: '', at: 0 };
    while (!signal.aborted) {
      try {
        const mark = track === 'stable' ? await bus.ensure(replicas) : `step ${router.route?.weights.length}`;
        const active = this.#seesKubernetes() && (await bus.lease(...lease));
        if (active !== this.#active) log.info(active ? 'leading' : 'standing by');
        // A bus that was emptied has lost every hint and timer, and a leader that died may have lost hints too.
        // Guard: everything is hinted again.
        const isNewBus = mark !== last.mark;
        const lost = !this.#active || isNewBus;
        // Guard: everything is hinted again.
        const isResyncDue = Date.now() - last.at > resyncMs;
        this.#active = active;
        if (lost || isResyncDue) {
          this.send(forEverything(world), !lost);
          last = { mark, at: Date.now() };
        }
        if (active && track === 'stable') await bus.canaries.reclaim((...hint) => this.send([hint]));
      } catch (error) {
        log.warn({ error: messageOf(error) }, 'the bus is not ready');
        last = { mark: '', at: 0 };
      }
      await pause(busCheckMs, signal);
    }
    await bus.resign(...lease).catch(() => {});
  }

  /** A watcher on a node that is cut off may still reach NATS. It sees no change, and must let another one lead. */
  #seesKubernetes(): boolean {
    if (Date.now() - this.#askedAt > probeMs) {
      this.#askedAt = Date.now();
      this.#context.kube.list(OsdCluster, '').then(
        () => (this.#answeredAt = Date.now()),
        (error: unknown) => this.#context.log.warn({ error: messageOf(error) }, 'the API server does not answer'),
      );
    }
    return Date.now() - this.#answeredAt < blindMs;
  }

  async #hint(service: Service, key: Key): Promise<void> {
    const { bus, router, scorecard } = this.#context;
    const began = performance.now();
    let failed = true;
    try {
      await bus.hint(service, key);
      failed = false;
    } finally {
      const { route } = router;
      if (route) scorecard.count(route.canary, route.weights.length, 'hint', performance.now() - began, failed);
    }
  }
}
