import type { Resource } from '@spirula/api';
import { z } from 'zod';
import { type Listed, readPage, readPages } from './pages.ts';
import type { Sender } from './transport.ts';
import type { Watches } from './watch.ts';
import { sharing } from './sharing.ts';

/**
 * The length of each watch. The API server sends a bookmark two seconds before a watch ends, and sends no bookmark on a
 * shorter watch.
 */
const watchSeconds = 3;

/** No object has this name, so the API server returns its current resourceVersion without scanning any objects. */
const nothing = { fieldSelector: 'metadata.name=-' };

const Versioned = z.object({ metadata: z.object({ resourceVersion: z.string().regex(/^\d+$/) }) });
const versionOf = (raw: unknown): bigint => BigInt(Versioned.parse(raw).metadata.resourceVersion);
const keyOf = ({ metadata }: Resource): string => `${metadata.namespace}/${metadata.name}`;

export interface Source<T extends Resource> {
  watches: Watches;
  transport: Sender;
  path: string;
  query: { labelSelector: string; limit: string };
  parse(raw: unknown): T;
}

/**
 * A list that is read again by fetching only what has changed. The result is as fresh as a full list, because `read`
 * asks the API server for its current resourceVersion and then watches until it has reached that version. If anything
 * goes wrong, the list is read in full.
 */
export class LongList<T extends Resource> {
  readonly #source: Source<T>;
  #objects = new Map<string, T>();
  /** The keys of `#objects` in sorted order. The field is reset whenever an object is added or deleted. */
  #order?: string[];
  #version = 0n;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(source: Source<T>, first: Listed<T>) {
    this.#source = source;
    this.#take(first);
  }

  async read(): Promise<T[]> {
    const { transport, path, query } = this.#source;
    const known = this.#version;
    const now = Versioned.safeParse(await readPage(transport, path, nothing)).data;
    // The resourceVersion goes backwards when etcd is restored, and the list must then be read in full.
    const goal = now && versionOf(now) >= known ? versionOf(now) : undefined;
    const own = this.#turn.then(async () => {
      if (goal === undefined || !(await this.#catchUp(goal)))
        this.#take(await readPages(transport, path, query, (raw) => this.#source.parse(raw)));
      this.#order ??= [...this.#objects.keys()].sort();
      return this.#order.map((key) => this.#objects.get(key) as T);
    });
    this.#turn = own.catch(() => {});
    return own;
  }

  #take(list: Listed<T>): void {
    this.#objects = new Map(list.items.map((object) => [keyOf(object), object]));
    this.#order = undefined;
    this.#version = Versioned.safeParse(list).success ? versionOf(list) : 0n;
  }

  /** Watches until the list has reached the resourceVersion `goal`. Returns false if a watch makes no progress. */
  async #catchUp(goal: bigint): Promise<boolean> {
    while (this.#version < goal) {
      const before = this.#version;
      // A watch from resourceVersion 0 may begin at any version, so it could miss changes.
      if (before > 0n) await this.#watch(goal);
      if (this.#version === before) return false;
    }
    return true;
  }

  /**
   * Applies the events of one watch. The method waits for the bookmark even if a flood of changes has already passed
   * `goal`, which keeps the reconciles of a large cluster a second apart.
   */
  async #watch(goal: bigint): Promise<void> {
    const { watches, path } = this.#source;
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    let open = true;
    const end = (): void => {
      open = false;
      resolve();
    };
    const onEvent = (type: string, raw: unknown): void => {
      try {
        if (open) this.#apply(type, raw);
        if (type === 'BOOKMARK' && this.#version >= goal) end();
      } catch {
        // The resourceVersion has expired, or an object cannot be parsed. No later event of this watch may be applied.
        end();
      }
    };
    const query = {
      labelSelector: this.#source.query.labelSelector,
      resourceVersion: String(this.#version),
      allowWatchBookmarks: true,
      timeoutSeconds: watchSeconds,
    };
    const request = await watches.watch(path, query, onEvent, end);
    await ended;
    request.abort();
  }

  #apply(type: string, raw: unknown): void {
    const version = versionOf(raw);
    if (type !== 'BOOKMARK') {
      const object = this.#source.parse(raw);
      const key = keyOf(object);
      const before = this.#objects.get(key);
      if (type === 'DELETED' || !before) this.#order = undefined;
      if (type === 'DELETED') this.#objects.delete(key);
      // The unchanged parts of an object keep their identity, so that results that were cached for those parts stay
      // valid.
      else this.#objects.set(key, sharing(object, before));
    }
    if (version > this.#version) this.#version = version;
  }
}
