import { type KubernetesListObject, type KubernetesObject, ListWatch, type Watch } from '@kubernetes/client-node';
import type { Kind, Resource, StringMap } from '@spirula/api';
import { type Kube, pathOf, selectorOf } from './client.ts';
import { messages } from './messages.ts';
import { sharer } from './sharing.ts';
import { isNotFound } from './transport.ts';
import { Watches, type WatchQuery } from './watch.ts';

export interface InformerOptions<T> {
  labels?: StringMap;
  name?: string;
  /** By default, all. */
  namespace?: string;
  /** Called with an object's new state, or its last one if it was deleted. */
  onChange(object: T, deleted: boolean): void;
  onError(error: unknown): void;
}

const retryMs = 2000;
/** A kind that is not served, such as Rook's on a cluster without Rook, is looked for less often. */
const absentRetryMs = 30_000;

/** Follows a kind for as long as the process lives. Returns a view of what it has seen. */
export async function inform<T extends Resource>(
  kube: Kube,
  kind: Kind<T>,
  options: InformerOptions<T>,
): Promise<() => T[]> {
  const { namespace = '' } = options;
  const labelSelector = selectorOf(options.labels ?? {});
  const fieldSelector = options.name === undefined ? '' : `metadata.name=${options.name}`;
  const share = sharer();
  // The library keeps what it is given, so it is given only the part of each object that is read.
  const parse = (raw: unknown): T | undefined => {
    const { data, error } = kind.schema.safeParse(raw);
    // One bad object must not hold up the others.
    if (error) options.onError(error);
    return data && share(data);
  };
  const list = async (): Promise<KubernetesListObject<KubernetesObject>> => {
    const { metadata, items } = await kube.listRaw(
      kind,
      namespace,
      { labelSelector, fieldSelector },
      parse,
      messages.get(kind),
    );
    return { metadata, items: items.filter(Boolean) as KubernetesObject[] };
  };
  const watches = new Watches(kube.config);
  const watch: Pick<Watch, 'watch'> = {
    watch(path, query: WatchQuery, onEvent, onEnd) {
      const parsing = (type: string, raw: unknown): void => {
        const object = type === 'ERROR' || type === 'BOOKMARK' ? raw : parse(raw);
        if (object) onEvent(type, object);
      };
      // Bookmarks keep the version of a quiet kind from expiring, after which it would be listed again.
      return watches.watch(path, { ...query, allowWatchBookmarks: true }, parsing, onEnd, messages.get(kind));
    },
  };
  const informer = new ListWatch(pathOf(kind, namespace), watch as Watch, list, false, labelSelector, fieldSelector);

  const handler =
    (deleted: boolean) =>
    (parsed: KubernetesObject): void => {
      // An exception here would end the process.
      try {
        options.onChange(parsed as unknown as T, deleted);
      } catch (error) {
        options.onError(error);
      }
    };
  informer.on('add', handler(false));
  informer.on('update', handler(false));
  informer.on('delete', handler(true));

  // After an error the informer stops for good unless it is started again.
  let restart: NodeJS.Timeout | undefined;
  const failed = (error: unknown): void => {
    if (!isNotFound(error)) options.onError(error);
    clearTimeout(restart);
    restart = setTimeout(() => void informer.start().catch(failed), isNotFound(error) ? absentRetryMs : retryMs);
  };
  informer.on('error', failed);
  await informer.start().catch(failed);
  return () => informer.list() as unknown as T[];
}
