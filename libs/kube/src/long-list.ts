import type { Resource } from '@spirula/api';
import { z } from 'zod';
import { type Listed, readPage, readPages } from './pages.ts';
import type { Sender } from './transport.ts';
import type { Watches } from './watch.ts';
import { sharing } from './sharing.ts';

/** The API server sends a bookmark two seconds before a watch ends, and none on a shorter one. */
const watchSeconds = 3;

/** No object has this name, so the server gives its version without going through any. */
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
 * A list that is read again by fetching what has changed. It is as fresh as one read whole: the server is asked for
 * its current version, and a watch runs until it is past that. If anything goes wrong, the list is read whole.
 */
export class LongList<T extends Resource> {
  readonly #source: Source<T>;
  #objects = new Map<string, T>();
  /** Unless one has come or gone since, the keys in order. */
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
    // Versions go back when etcd is restored.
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

  /** False if a watch brings it no closer. */
  async #catchUp(goal: bigint): Promise<boolean> {
    while (this.#version < goal) {
      const before = this.#version;
      // From version 0 a watch would begin anywhere.
      if (before > 0n) await this.#watch(goal);
      if (this.#version === before) return false;
    }
    return true;
  }

  /** It waits for the bookmark even among a flood of changes, which keeps passes over a large cluster a second apart. */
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
        // An expired version, or an object that cannot be read. No later event may count.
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
      // What has not changed stays the same object, so that whatever was worked out from it still holds.
      else this.#objects.set(key, sharing(object, before));
    }
    if (version > this.#version) this.#version = version;
  }
}
