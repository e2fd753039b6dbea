import { hostname } from 'node:os';
import type { Key, Service } from '@spirula/bus';
import { messageOf, pause, readEnv } from '@spirula/runtime';
import { type Context, trackFor } from '@spirula/service';
import { z } from 'zod';
import { Outbox } from './outbox.ts';
import { Pacer } from './pacer.ts';
import { forEverything, type Hint, type World } from './routes.ts';

const resyncMs = 300_000;
const busCheckMs = 2000;

/** One watcher of each track sends hints. The others watch too, so that they can take over at once. */
export class HintLeader {
  readonly #context: Context;
  readonly #pacer: Pacer;
  #active = false;

  constructor(context: Context) {
    this.#context = context;
    const outbox = new Outbox({ hint: (service, key) => this.#hint(service, key) }, context.log);
    this.#pacer = new Pacer((hints) => outbox.add(hints));
  }

  get active(): boolean {
    return this.#active;
  }

  /** A canary sends the hints of its share. Stable sends them as well, since nobody would notice one that is missing. */
  send(hints: Hint[], isRoutine = false): void {
    const { track, router } = this.#context;
    const isOwn = ([, key]: Hint): boolean => track === 'stable' || trackFor(router.route, key) === track;
    if (this.#active) this.#pacer.add(hints.filter(isOwn), isRoutine);
  }

  /** Keeps the bus set up, and holds the lease or waits for it, until shutdown. */
  async keep(world: World): Promise<void> {
    const { bus, log, track, router, signal } = this.#context;
    const { SPIRULA_NATS_REPLICAS: replicas } = readEnv({
      SPIRULA_NATS_REPLICAS: z.coerce.number().int().min(1).max(5).default(1),
    });
    // By its host's name, so that a container that restarts does not wait for its own lease.
    const lease = [`watcher.${track}`, hostname()] as const;
    let last = { mark: '', at: 0 };
    while (!signal.aborted) {
      try {
        const mark = track === 'stable' ? await bus.ensure(replicas) : `step ${router.route?.weights.length}`;
        const active = await bus.lease(...lease);
        if (active !== this.#active) log.info(active ? 'leading' : 'standing by');
        // An emptied bus has lost every hint and timer, and so may a watcher that died.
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
