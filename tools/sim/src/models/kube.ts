import { isDeepStrictEqual } from 'node:util';
import { OsdOperation } from '@spirula/api';
import { KubeError } from '@spirula/kube';
import jsonPatch, { type Operation } from 'fast-json-patch';
import { type Api, applyMergePatch, type Pod, type Stored } from './objects.ts';
import type { Time } from './time.ts';

type Watcher = (object: Stored, deleted: boolean) => void;
interface Route {
  plural: string;
  namespace: string;
  name?: string;
  status: boolean;
  dryRun: boolean;
  served: boolean;
  matches(object: Stored): boolean;
}
interface DeleteOptions {
  propagationPolicy?: string;
  gracePeriodSeconds?: number;
  preconditions?: { uid?: string; resourceVersion?: string };
}

const foreground = 'foregroundDeletion';
const firstStatus: Record<string, object> = {
  deployments: {},
  jobs: {},
  pods: { phase: 'Pending' },
  persistentvolumeclaims: { phase: 'Pending' },
};
const inSeconds = (): string => `${new Date().toISOString().slice(0, 19)}Z`;
const routes = new Map<string, Route>();

function routeOf(path: string): Route {
  const known = routes.get(path);
  if (known) return known;
  const [, group = '', namespace = '', plural = '', name, part, search] =
    /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/?]+)(?:\/([^/?]+))?(?:\/([^/?]+))?(?:\?(.*))?$/.exec(
      path,
    ) ?? [];
  const query = new URLSearchParams(search);
  const pairs = (key: string): string[][] =>
    (query.get(key) ?? '')
      .split(/,(?![^(]*\))/)
      .flatMap((term) => (term ? [term.replace(')', '').split(/=| in \(|,/)] : []));
  const [labels, fields] = [pairs('labelSelector'), pairs('fieldSelector')];
  const matches = (object: Stored): boolean =>
    (namespace === '' || object.metadata.namespace === namespace) &&
    labels.every(([key = '', ...values]) =>
      key.startsWith('!')
        ? object.metadata.labels?.[key.slice(1)] === undefined
        : values.includes(object.metadata.labels?.[key] as string),
    ) &&
    fields.every(
      ([key, value]) =>
        (key === 'metadata.name' ? object.metadata.name : ((object as Pod).spec.nodeName ?? '')) === value,
    );
  const served = /^(|apps|batch|policy|spirula\.dev|ceph\.rook\.io|.*\.k8s\.io)$/.test(group);
  const route = { plural, namespace, name, status: part === 'status', dryRun: query.has('dryRun'), served, matches };
  if (routes.size > 50_000) routes.clear();
  routes.set(path, route);
  return route;
}

/** An API server with its garbage collector: versions, status, finalizers and owners. It validates only an operation's status. */
export class KubeModel implements Api {
  /** The stored objects, by their kind's plural and then by namespace and name. */
  readonly state: { version: number; kinds: Map<string, Map<string, Stored>> };
  readonly #time: Time;
  readonly #watchers = new Map<string, Watcher[]>();
  /** The replies to lists, by their kind's plural. They are kept until an object of that kind changes. */
  readonly #lists = new Map<string, Map<Route, Stored[]>>();

  constructor(time: Time, from?: KubeModel['state']) {
    this.#time = time;
    this.state = {
      version: from?.version ?? 0,
      kinds: new Map(from?.kinds.entries().map(([plural, all]) => [plural, new Map(all)])),
    };
  }

  all<T extends Stored = Stored>(plural: string): T[] {
    return [...this.#kind(plural).values()] as T[];
  }

  find<T extends Stored = Stored>(plural: string, namespace: string, name: string): T | undefined {
    return this.#kind(plural).get(`${namespace}/${name}`) as T | undefined;
  }

  watch(plural: string, onChange: Watcher): void {
    this.#watchers.set(plural, [...(this.#watchers.get(plural) ?? []), onChange]);
    for (const object of this.all(plural)) onChange(object, false);
  }

  async send(method: string, path: string, body?: object): Promise<unknown> {
    return this.handle(method, path, body);
  }

  handle(method: string, path: string, sent?: object): unknown {
    const route = routeOf(path);
    const { plural, namespace, name } = route;
    if (!route.served) throw new KubeError(404, 'the server could not find the requested resource');
    const body: unknown = sent && JSON.parse(JSON.stringify(sent));
    if (method === 'POST') return this.#create(route, body as Stored);
    if (name === undefined)
      return { metadata: { resourceVersion: String(this.state.version) }, items: this.#list(route) };
    const old = this.find(plural, namespace, name);
    if (!old) throw new KubeError(404, `${plural} "${name}" not found`);
    if (method === 'GET') return old;
    if (method === 'DELETE') return this.#delete(plural, old, body ?? {});
    if (method === 'PUT') return this.#update(route, old, body as Stored);
    if (!Array.isArray(body)) return this.#update(route, old, applyMergePatch(old, body) as Stored);
    let patched: Stored;
    try {
      patched = jsonPatch.applyPatch(old, body as Operation[], true, false).newDocument;
    } catch {
      throw new KubeError(422, 'the server rejected our request due to an error in our request');
    }
    return this.#update(route, old, patched);
  }

  #list(route: Route): Stored[] {
    const lists = this.#lists.get(route.plural) ?? new Map<Route, Stored[]>();
    const items =
      lists.get(route) ??
      this.all(route.plural)
        .filter((object) => route.matches(object))
        .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    this.#lists.set(route.plural, lists.set(route, items));
    return items;
  }

  #kind(plural: string): Map<string, Stored> {
    const all = this.state.kinds.get(plural) ?? new Map<string, Stored>();
    if (all.size === 0) this.state.kinds.set(plural, all);
    return all;
  }

  #create({ plural, namespace, dryRun }: Route, body: Stored): Stored {
    const { name } = body.metadata;
    if (this.find(plural, namespace, name)) throw new KubeError(409, `${plural} "${name}" already exists`);
    const metadata = {
      ...body.metadata,
      ...(namespace && { namespace }),
      uid: this.#time.uuid(),
      generation: 1,
      creationTimestamp: inSeconds(),
    };
    const object = { ...encoded(body), metadata, status: plural === 'nodes' ? body.status : firstStatus[plural] };
    if (!dryRun && metadata.ownerReferences && plural !== 'pods') this.#collectSoon();
    return dryRun ? object : this.#store(plural, object);
  }

  #update({ plural, status, dryRun }: Route, old: Stored, body: Stored): Stored {
    const { uid, resourceVersion, generation, creationTimestamp, deletionTimestamp } = old.metadata;
    if ((body.metadata.resourceVersion ?? resourceVersion) !== resourceVersion)
      throw new KubeError(
        409,
        `Operation cannot be fulfilled on ${plural} "${old.metadata.name}": the object has been modified`,
      );
    if (status && plural === OsdOperation.plural && !OsdOperation.schema.safeParse(body).success)
      throw new KubeError(422, `OsdOperation "${old.metadata.name}" is invalid`);
    if (status)
      return isDeepStrictEqual(old.status, body.status) ? old : this.#store(plural, { ...old, status: body.status });
    const isNew =
      !isDeepStrictEqual(old.spec, body.spec) ||
      (plural === 'deployments' && !isDeepStrictEqual(old.metadata.annotations, body.metadata.annotations));
    const kept = { uid, resourceVersion, creationTimestamp, ...(deletionTimestamp && { deletionTimestamp }) };
    const next = {
      ...encoded(body),
      metadata: { ...body.metadata, ...kept, generation: generation + Number(isNew) },
      status: old.status,
    };
    if (dryRun || isDeepStrictEqual(old, next)) return dryRun ? next : old;
    return this.#store(
      plural,
      next,
      plural !== 'pods' && deletionTimestamp !== undefined && !next.metadata.finalizers?.length,
    );
  }

  #delete(
    plural: string,
    old: Stored,
    { preconditions = {}, propagationPolicy, gracePeriodSeconds }: DeleteOptions,
  ): Stored {
    const { metadata } = old;
    const { uid = metadata.uid, resourceVersion = metadata.resourceVersion } = preconditions;
    if (uid !== metadata.uid || resourceVersion !== metadata.resourceVersion)
      throw new KubeError(409, 'Precondition failed');
    const { spec, status } = old as Pod;
    const graceful =
      plural === 'pods' &&
      gracePeriodSeconds !== 0 &&
      spec.nodeName !== undefined &&
      !['Succeeded', 'Failed'].includes(status.phase);
    const finalizers = [
      ...new Set([
        ...(metadata.finalizers ?? []),
        ...(propagationPolicy === 'Foreground' && plural !== 'pods' ? [foreground] : []),
      ]),
    ];
    if (!graceful && finalizers.length === 0) return this.#store(plural, old, true);
    if (metadata.deletionTimestamp) return old;
    this.#collectSoon();
    return this.#store(plural, {
      ...old,
      metadata: { ...metadata, finalizers, deletionTimestamp: inSeconds(), generation: metadata.generation + 1 },
    });
  }

  #store(plural: string, object: Stored, deleted = false): Stored {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.state.version) } };
    const key = `${stored.metadata.namespace ?? ''}/${stored.metadata.name}`;
    this.#lists.delete(plural);
    if (deleted) {
      this.#kind(plural).delete(key);
      this.#collectSoon();
    } else if (plural !== 'events') this.#kind(plural).set(key, stored);
    for (const watcher of this.#watchers.get(plural) ?? []) watcher(stored, deleted);
    return stored;
  }

  #collectSoon(): void {
    this.#time.soon(10, 200, () => {
      const all = [...this.state.kinds].flatMap(([plural, objects]) =>
        [...objects.values()].map((object) => ({ plural, object })),
      );
      const staying = new Set(
        all.flatMap(({ object: { metadata } }) => (metadata.finalizers?.includes(foreground) ? [] : metadata.uid)),
      );
      for (const { plural, object } of all) {
        const { uid, ownerReferences, finalizers, deletionTimestamp } = object.metadata;
        if (ownerReferences && !deletionTimestamp && !ownerReferences.some((owner) => staying.has(owner.uid)))
          this.#delete(plural, object, {});
        if (
          !finalizers?.includes(foreground) ||
          all.some((other) => other.object.metadata.ownerReferences?.some((owner) => owner.uid === uid))
        )
          continue;
        const left = finalizers.filter((one) => one !== foreground);
        this.#store(plural, { ...object, metadata: { ...object.metadata, finalizers: left } }, left.length === 0);
      }
    });
  }
}

function encoded(object: Stored & { stringData?: Record<string, string> }): Stored {
  const { stringData, ...rest } = object;
  if (!stringData) return object;
  const data = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(text).toString('base64')] as const);
  return { ...rest, data: { ...rest.data, ...Object.fromEntries(data) } };
}
