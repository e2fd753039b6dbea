import { digestOf } from '@spirula/api';
import { type Bus, type Key, keyText, type Route, routeLifeMs, type Track } from '@spirula/bus';

/** The time within which every worker has seen a canary's new weight. */
const spreadMs = 3000;

/**
 * Returns the track that handles a key. For an operation, `madeAt` is its creation time, and the operation keeps the
 * canary's weight of that time.
 */
export function trackFor(route: Route | undefined, key: Key, madeAt?: string): Track {
  if (!route || route.shadow) return 'stable';
  const then = madeAt === undefined ? Infinity : Date.parse(madeAt) - spreadMs;
  const percent = route.weights.findLast(({ since }) => Date.parse(since) <= then)?.percent ?? 0;
  return Number.parseInt(digestOf(route.canary + keyText(key)).slice(0, 8), 16) % 100 < percent ? 'canary' : 'stable';
}

/** Caches a service's canary route, as it was last read from the bus. */
export class Router {
  readonly #bus: Pick<Bus['canaries'], 'route'>;
  readonly #service: string;
  #last: { route?: Route; at: number } = { at: 0 };

  constructor(bus: Pick<Bus['canaries'], 'route'>, service: string) {
    this.#bus = bus;
    this.#service = service;
  }

  get route(): Route | undefined {
    return Date.now() - this.#last.at < routeLifeMs ? this.#last.route : undefined;
  }

  /** Reads the route again. If the read fails, the cached route is kept until it would have expired. */
  async refresh(): Promise<void> {
    const at = Date.now();
    await this.#bus.route(this.#service).then(
      (route) => (this.#last = at >= this.#last.at ? { route, at } : this.#last),
      () => {},
    );
  }
}
