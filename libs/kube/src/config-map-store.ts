import { ownLabels } from '@spirula/api';
import { z } from 'zod';
import type { Kube } from './client.ts';
import { ConfigMap } from './kinds.ts';

export interface StoreName<T> {
  namespace: string;
  cluster: string;
  purpose: string;
  schema: z.ZodType<T>;
}

/**
 * A set of entries that one cluster keeps in one ConfigMap, such as its running operations. A write fails if the
 * ConfigMap has changed since it was read.
 */
export class ConfigMapStore<T> {
  readonly entries: Map<string, T>;
  readonly #kube: Kube;
  readonly #name: StoreName<T>;
  readonly #stored: ConfigMap | undefined;

  private constructor(kube: Kube, name: StoreName<T>, stored: ConfigMap | undefined) {
    this.#kube = kube;
    this.#name = name;
    this.#stored = stored;
    this.entries = new Map(
      Object.entries(stored?.data ?? {}).map(([key, text]) => [key, name.schema.parse(JSON.parse(text))]),
    );
  }

  static async read<T>(kube: Kube, name: StoreName<T>): Promise<ConfigMapStore<T>> {
    return new ConfigMapStore(kube, name, await kube.get(ConfigMap, name.namespace, nameOf(name)));
  }

  /** Adds these entries, and removes those given as null. */
  async write(changes: Record<string, T | null>): Promise<void> {
    const { namespace, cluster } = this.#name;
    const data = Object.fromEntries(
      Object.entries(changes).map(([key, entry]) => [key, entry && JSON.stringify(z.encode(this.#name.schema, entry))]),
    );
    const metadata = { name: nameOf(this.#name), namespace, labels: ownLabels(cluster) };
    await (this.#stored
      ? this.#kube.patch(ConfigMap, this.#stored, { data })
      : this.#kube.create(ConfigMap, {
          metadata,
          data: Object.fromEntries(Object.entries(data).filter(([, text]) => text !== null)),
        }));
  }
}

const nameOf = ({ cluster, purpose }: StoreName<unknown>): string => `spirula-${cluster}-${purpose}`;
