import { type ClientConfig, isOutage, Transport, Watches } from '@spirula/kube';
import pLimit from 'p-limit';
import { type Api, pathTo, type Stored } from '../models/objects.ts';

type Watcher = Parameters<Api['watch']>[1];

/** The number of requests at a time, which is as many as a service has under way. */
const concurrency = 16;

/** The real API server, for the models of controllers and nodes. They must begin to watch before anything is there. */
export class RealApi implements Api {
  readonly #watches: Watches;
  readonly #transport: Transport;
  readonly #limit = pLimit(concurrency);
  readonly #watchers = new Map<string, Watcher[]>();

  constructor(config: ClientConfig) {
    this.#watches = new Watches(config);
    this.#transport = new Transport(config);
  }

  /** Like Kubernetes' own controllers, it outlasts an overload. */
  async send(...request: Parameters<Api['send']>): Promise<unknown> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#limit(() => this.#transport.send(...request));
      } catch (error) {
        if (!isOutage(error) || attempt === 10) throw error;
      }
    }
  }

  watch(plural: string, onChange: Watcher): void {
    const others = this.#watchers.get(plural);
    this.#watchers.set(plural, [...(others ?? []), onChange]);
    if (!others) this.#follow(plural);
  }

  #follow(plural: string, from?: string): void {
    let resourceVersion = from;
    const onEvent = (type: string, raw: unknown): void => {
      const object = raw as Stored & { metadata: { managedFields?: unknown } };
      resourceVersion = object.metadata.resourceVersion;
      object.metadata.managedFields = undefined;
      // An exception here must end the run, not only the watch.
      queueMicrotask(() => {
        if (type === 'ERROR') throw new Error(`The watch of ${plural} has failed: ${JSON.stringify(object)}`);
        if (type === 'BOOKMARK') return;
        for (const watcher of this.#watchers.get(plural) ?? []) watcher(object, type === 'DELETED');
      });
    };
    void this.#watches.watch(pathTo(plural), { resourceVersion, allowWatchBookmarks: true }, onEvent, () =>
      setTimeout(() => this.#follow(plural, resourceVersion), 100),
    );
  }
}
