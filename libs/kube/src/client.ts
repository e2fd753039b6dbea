import type { Kind, Resource, StringMap } from '@spirula/api';
import { z } from 'zod';
import { type KubeconfigFlags, loadClientConfig } from './kubeconfig/load.ts';
import type { ClientConfig } from './kubeconfig/schema.ts';
import { LongList } from './long-list.ts';
import { mergePatch } from './merge-patch.ts';
import { type Listed, pageSize, readPages } from './pages.ts';
import { sharer } from './sharing.ts';
import { isConflict, isNotFound, type Sender, Transport } from './transport.ts';
import { Watches } from './watch.ts';

export interface Manifest {
  metadata: { name?: string; generateName?: string; namespace?: string; [field: string]: unknown };
  [field: string]: unknown;
}

export interface PatchOperation {
  op: 'test' | 'add' | 'replace' | 'remove';
  path: string;
  value?: unknown;
}

/** A label selector. Each label must have the given value, or one of the given values. Null means that it is absent. */
export type Selector = Record<string, string | string[] | null>;

/**
 * A client for the Kubernetes API. No read is ever stale. Every write to an existing object, except a server-side
 * `apply`, is a compare-and-set on the resourceVersion that was read.
 */
export class Kube {
  readonly config: ClientConfig;
  readonly #transport: Sender;
  readonly #longLists = new WeakMap<Kind, Map<string, LongList<Resource>>>();

  constructor(config: ClientConfig, transport: Sender = new Transport(config)) {
    this.config = config;
    this.#transport = transport;
  }

  /** Connects as kubectl would, or as the pod's ServiceAccount. */
  static fromEnvironment(flags: KubeconfigFlags = {}): Kube {
    return new Kube(loadClientConfig(flags, process.env));
  }

  /** The namespace of the current context. */
  get namespace(): string {
    return this.config.namespace ?? 'default';
  }

  /**
   * Reads one object. Returns undefined if the API server says that the object does not exist, and throws on any other
   * failure.
   */
  async get<T extends Resource>(kind: Kind<T>, namespace: string, name: string): Promise<T | undefined> {
    try {
      return kind.schema.parse(await this.#transport.send('GET', pathOf(kind, namespace, name)));
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  /**
   * Lists the objects that match `labels`. An empty `namespace` stands for all namespaces. The returned objects may be
   * shared with other callers, and must not be changed.
   */
  async list<T extends Resource>(kind: Kind<T>, namespace: string, labels: Selector = {}): Promise<T[]> {
    const [path, labelSelector] = [pathOf(kind, namespace), selectorOf(labels)];
    const key = `${path}?${labelSelector}`;
    const long = this.#longLists.get(kind)?.get(key) as LongList<T> | undefined;
    if (long) return long.read();
    const [transport, share] = [this.#transport, sharer()];
    const limit = kind.pageSize ?? pageSize;
    const query = { labelSelector, limit: String(limit) };
    let count = 0;
    const parse = (raw: unknown): T => (++count > limit ? share(kind.schema.parse(raw)) : kind.schema.parse(raw));
    const list = await readPages(transport, path, query, parse);
    if (count >= limit) {
      const made = new LongList({ watches: new Watches(this.config), transport, path, query, parse }, list);
      this.#longLists.set(kind, new Map(this.#longLists.get(kind)).set(key, made));
    }
    return list.items;
  }

  /**
   * Lists a few objects among thousands. The API server tests a selector's labels against every object in alphabetical
   * order, so only the `rare` labels are sent to the server, and the `common` labels are checked here.
   */
  async listFew<T extends Resource>(kind: Kind<T>, namespace: string, rare: Selector, common: StringMap): Promise<T[]> {
    return (await this.list(kind, namespace, rare)).filter(({ metadata }) =>
      Object.entries(common).every(([key, value]) => metadata.labels[key] === value),
    );
  }

  /**
   * Lists objects without the kind's schema. Each object is returned as the API server sent it, or as `read` converts
   * it.
   */
  listRaw(
    kind: Kind,
    namespace: string,
    query: StringMap,
    read = (raw: unknown): unknown => raw,
  ): Promise<Listed<unknown>> {
    return readPages(
      this.#transport,
      pathOf(kind, namespace),
      { limit: String(kind.pageSize ?? pageSize), ...query },
      read,
    );
  }

  async create<T extends Resource>(kind: Kind<T>, manifest: Manifest): Promise<T> {
    const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest };
    return kind.schema.parse(await this.#transport.send('POST', pathOf(kind, manifest.metadata.namespace ?? ''), body));
  }

  /**
   * Creates an object in a dry run. Throws if the API server would refuse the object, and otherwise returns what the
   * server would store.
   */
  mayCreate(kind: Kind, manifest: Manifest): Promise<unknown> {
    const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest };
    return this.#transport.send(
      'POST',
      `${pathOf(kind, manifest.metadata.namespace ?? '')}?dryRun=All&fieldValidation=Strict`,
      body,
    );
  }

  /**
   * Sends a server-side apply. The API server refuses unknown fields and, unless `force` is set, changes to fields that
   * another field manager owns.
   */
  async apply<T extends Resource>(
    kind: Kind<T>,
    manifest: Manifest,
    fieldManager: string,
    { dryRun = false, force = false } = {},
  ): Promise<T> {
    const query = new URLSearchParams({
      fieldManager,
      fieldValidation: 'Strict',
      force: String(force),
      ...(dryRun && { dryRun: 'All' }),
    });
    const path = pathOf(kind, manifest.metadata.namespace ?? '', manifest.metadata.name);
    return kind.schema.parse(await this.#transport.send('PATCH', `${path}?${query.toString()}`, manifest));
  }

  /** Returns the plural name of each kind that the API server serves in an API version, keyed by kind. */
  async pluralsIn(apiVersion: string): Promise<Map<string, string>> {
    const Served = z.object({ resources: z.array(z.object({ name: z.string(), kind: z.string() })) });
    const reply = await this.#transport.send('GET', rootOf(apiVersion)).catch((error: unknown) => {
      if (isNotFound(error)) return { resources: [] };
      throw error;
    });
    return new Map(
      Served.parse(reply).resources.flatMap(({ name, kind }) => (name.includes('/') ? [] : [[kind, name]])),
    );
  }

  /**
   * Creates an object unless it already exists. Use this for an object whose name determines its content, so that an
   * existing object is as good as a new one.
   */
  async ensure(kind: Kind, manifest: Manifest): Promise<void> {
    await this.create(kind, manifest).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
  }

  async replace<T extends Resource>(kind: Kind<T>, { metadata }: T, manifest: Manifest): Promise<T> {
    const body = {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      ...manifest,
      metadata: { ...manifest.metadata, resourceVersion: metadata.resourceVersion },
    };
    return kind.schema.parse(await this.#transport.send('PUT', pathOf(kind, metadata.namespace, metadata.name), body));
  }

  /** Sends a JSON merge patch, in which null removes a key. */
  patch<T extends Resource>(kind: Kind<T>, object: T, patch: Partial<Manifest>): Promise<T> {
    return this.#patch(kind, object, '', patch);
  }

  /** Sends a JSON patch. A dry run goes through validation and webhooks, and returns what would be stored. */
  async patchJson<T extends Resource>(
    kind: Kind<T>,
    { metadata }: T,
    operations: PatchOperation[],
    { dryRun = false } = {},
  ): Promise<T> {
    const path = pathOf(kind, metadata.namespace, metadata.name) + (dryRun ? '?dryRun=All' : '');
    const version = { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion };
    return kind.schema.parse(await this.#transport.send('PATCH', path, [version, ...operations]));
  }

  /** Sets these status fields, removing those given as undefined. Writes nothing if nothing would change. */
  async setStatus<T extends Resource & { status: object }>(
    kind: Kind<T>,
    object: T,
    fields: Partial<T['status']>,
  ): Promise<T> {
    const status = mergePatch(object.status, { ...object.status, ...fields });
    return status ? this.#patch(kind, object, '/status', { status }) : object;
  }

  /**
   * Deletes the object, provided that its uid and resourceVersion are still those that were read. By default the
   * object's dependents are deleted first.
   */
  async remove(
    kind: Kind,
    { metadata }: Resource,
    propagationPolicy: 'Foreground' | 'Background' = 'Foreground',
    gracePeriodSeconds?: number,
  ): Promise<void> {
    const options = {
      propagationPolicy,
      gracePeriodSeconds,
      preconditions: { uid: metadata.uid, resourceVersion: metadata.resourceVersion },
    };
    // For an object that only waits for a finalizer, the API server can answer every such request with a conflict.
    const isAskedAlready = metadata.deletionTimestamp !== undefined && gracePeriodSeconds === undefined;
    await this.#transport
      .send('DELETE', pathOf(kind, metadata.namespace, metadata.name), options)
      .catch((error: unknown) => {
        if (!isNotFound(error) && !(isAskedAlready && isConflict(error))) throw error;
      });
  }

  /**
   * Returns whether a user, by default the client's own user, may perform `verb`. `resource` is written like
   * "apps/deployments" or "/pods/log".
   */
  async may(verb: string, resource: string, namespace: string, user?: string, name?: string): Promise<boolean> {
    const [group, plural, subresource] = resource.split('/');
    const spec = { user, resourceAttributes: { verb, group, resource: plural, subresource, namespace, name } };
    const path = `/apis/authorization.k8s.io/v1/${user === undefined ? 'self' : ''}subjectaccessreviews`;
    const Review = z.object({ status: z.object({ allowed: z.boolean() }) });
    return Review.parse(await this.#transport.send('POST', path, { spec })).status.allowed;
  }

  /** Returns the last lines of a pod's log. `query` names the container, unless the pod has only one. */
  async logOf({ metadata: { namespace, name } }: Resource, lines: number, query: StringMap = {}): Promise<string> {
    const search = new URLSearchParams({ tailLines: String(lines), ...query }).toString();
    return String(await this.#transport.send('GET', `/api/v1/namespaces/${namespace}/pods/${name}/log?${search}`));
  }

  /** Returns the name of the client's own user, or undefined if the API server does not report it. */
  async whoAmI(): Promise<string | undefined> {
    const Review = z.object({ status: z.object({ userInfo: z.object({ username: z.string() }) }) });
    const reply = await this.#transport
      .send('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', {})
      .catch(() => {});
    return Review.safeParse(reply).data?.status.userInfo.username;
  }

  async #patch<T extends Resource>(kind: Kind<T>, { metadata }: T, part: string, patch: Partial<Manifest>): Promise<T> {
    const body = {
      ...patch,
      metadata: {
        ...patch.metadata,
        // Guard: a patch is a compare-and-set.
        resourceVersion: metadata.resourceVersion,
      },
    };
    return kind.schema.parse(
      await this.#transport.send('PATCH', pathOf(kind, metadata.namespace, metadata.name) + part, body),
    );
  }
}

const rootOf = (apiVersion: string): string => `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}`;

export function pathOf({ apiVersion, plural }: Kind, namespace: string, name?: string): string {
  const scope = namespace === '' ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
  const item = name === undefined ? '' : `/${encodeURIComponent(name)}`;
  return `${rootOf(apiVersion)}${scope}/${plural}${item}`;
}

export function selectorOf(labels: Selector): string {
  return Object.entries(labels)
    .map(([key, value]) =>
      value === null ? `!${key}` : Array.isArray(value) ? `${key} in (${value.join()})` : `${key}=${value}`,
    )
    .join(',');
}

export function ownerReference({ apiVersion, kind }: Kind, { metadata }: Resource): object {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid };
}

/** Runs a read-modify-write again when someone else wrote in between. */
export async function retryOnConflict<T>(work: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!isConflict(error) || attempt === 10) throw error;
    }
  }
}
