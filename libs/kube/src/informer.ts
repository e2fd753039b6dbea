import { type KubernetesListObject, type KubernetesObject, ListWatch, Watch } from '@kubernetes/client-node';
import type { Kind, Resource, StringMap } from '@spirula/api';
import { type Kube, pathOf, selectorOf } from './client.ts';
import { isNotFound } from './transport.ts';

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
  const list = async (): Promise<KubernetesListObject<KubernetesObject>> =>
    (await kube.listRaw(kind, namespace, { labelSelector, fieldSelector })) as KubernetesListObject<KubernetesObject>;
  const informer = new ListWatch(
    pathOf(kind, namespace),
    new Watch(kube.config),
    list,
    false,
    labelSelector,
    fieldSelector,
  );
  const seen = new Map<string, T>();

  const handler =
    (deleted: boolean) =>
    (raw: KubernetesObject): void => {
      // An exception here would end the process, and one bad object must not hold up the others.
      try {
        const object = kind.schema.parse(raw);
        const key = `${object.metadata.namespace}/${object.metadata.name}`;
        if (deleted) seen.delete(key);
        else seen.set(key, object);
        options.onChange(object, deleted);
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
  return () => [...seen.values()];
}
