import { setTimeout as sleep } from 'node:timers/promises';
import type { Kind, Resource, StringMap } from '@spirula/api';
import { z } from 'zod';
import { type Kube, pathOf, selectorOf } from './client.ts';
import { sharer } from './sharing.ts';
import { isNotFound, KubeError } from './transport.ts';
import { SilenceError, Watches } from './watch.ts';

export interface InformerOptions<T> {
  labels?: StringMap;
  name?: string;
  /** The namespace to watch. By default the informer watches all namespaces. */
  namespace?: string;
  /** The informer calls this with an object's new state, or with its last state if the object was deleted. */
  onChange(object: T, deleted: boolean): void;
  onError(error: unknown): void;
}

const retryMs = 2000;
/**
 * The delay before the informer retries a kind that the API server does not serve, such as one of Rook's kinds on a
 * cluster without Rook.
 */
const absentRetryMs = 30_000;
/** The least time between two watches, so that a server that ends each watch at once is not flooded with requests. */
const watchIntervalMs = 1000;

const Bookmark = z.object({ metadata: z.object({ resourceVersion: z.string() }) });
const Failure = z.object({ code: z.number().default(500), message: z.string().default('The watch has failed') });
const keyOf = ({ metadata }: Resource): string => `${metadata.namespace}/${metadata.name}`;

/**
 * Lists and watches a kind for as long as the process lives. Resolves after the first attempt to list the kind, with a
 * function that returns the objects that the informer currently knows.
 */
export async function inform<T extends Resource>(
  kube: Kube,
  kind: Kind<T>,
  options: InformerOptions<T>,
): Promise<() => T[]> {
  const { namespace = '' } = options;
  const selectors = {
    labelSelector: selectorOf(options.labels ?? {}),
    fieldSelector: options.name === undefined ? '' : `metadata.name=${options.name}`,
  };
  const [share, watches] = [sharer(), new Watches(kube.config)];
  const objects = new Map<string, T>();
  /** The resourceVersion from which the next watch starts. The version is undefined while the kind has to be listed. */
  let version: string | undefined;

  const parse = (raw: unknown): T | undefined => {
    const { data, error } = kind.schema.safeParse(raw);
    // One bad object must not hold up the others.
    if (error) options.onError(error);
    return data && share(data);
  };
  const take = (object: T, deleted: boolean): void => {
    const key = keyOf(object);
    if (deleted) objects.delete(key);
    else if (objects.get(key)?.metadata.resourceVersion === object.metadata.resourceVersion) return;
    else objects.set(key, object);
    try {
      options.onChange(object, deleted);
    } catch (error) {
      options.onError(error);
    }
  };
  const list = async (): Promise<void> => {
    const { metadata, items } = await kube.listRaw(kind, namespace, selectors, parse);
    const listed = items.filter(Boolean) as T[];
    const keys = new Set(listed.map(keyOf));
    for (const [key, object] of objects) if (!keys.has(key)) take(object, true);
    for (const object of listed) take(object, false);
    version = metadata.resourceVersion ?? '';
  };
  const onEvent = (type: string, raw: unknown): void => {
    if (type === 'ERROR') {
      const { code, message } = Failure.parse(raw);
      throw new KubeError(code, message);
    }
    const object = type === 'BOOKMARK' ? undefined : parse(raw);
    if (object) take(object, type === 'DELETED');
    version = (object ?? Bookmark.safeParse(raw).data)?.metadata.resourceVersion ?? version;
  };
  const watch = async (): Promise<void> => {
    // Bookmarks keep the resourceVersion of a quiet kind from expiring, which would force a new list.
    const query = { ...selectors, resourceVersion: version, allowWatchBookmarks: true };
    const interval = sleep(watchIntervalMs);
    const error = await new Promise((end) => void watches.watch(pathOf(kind, namespace), query, onEvent, end));
    if (error instanceof KubeError && error.code === 410) version = undefined;
    else if (error && !(error instanceof SilenceError)) throw error;
    if (!(error instanceof SilenceError)) await interval;
  };
  const failed = (error: unknown): Promise<void> => {
    if (!isNotFound(error)) options.onError(error);
    return sleep(isNotFound(error) ? absentRetryMs : retryMs);
  };

  const first = list();
  void (async (): Promise<never> => {
    await first.catch(failed);
    for (;;) await (version === undefined ? list() : watch()).catch(failed);
  })();
  await first.catch(() => {});
  return () => [...objects.values()];
}
