import { type Kind, labels, Metadata, plural } from '@spirula/api';
import { isConflict, isForbidden, isNotFound, isOutage, type Kube } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { canonical, dataKinds, type KubeObject, nameOf, stackManager } from '@spirula/stack';
import { dig } from '@spirula/storage-spec';
import pMap from 'p-map';
import { z } from 'zod';

export interface Change {
  object: KubeObject;
  action: 'create' | 'update' | 'none';
  before?: object;
  after: object;
  /** True if the API server cannot validate the object until the stack's own CRD for its kind has been applied. */
  unchecked?: boolean;
}

const Stored = z.looseObject({
  metadata: z.looseObject({ ...Metadata.shape, uid: z.string().default(''), resourceVersion: z.string().default('') }),
});
type Stored = z.infer<typeof Stored>;

/** Returns the object without its status and without the metadata that the API server maintains. */
function gistOf({ metadata: { name, namespace, labels: own, annotations }, status: _, ...rest }: Stored): object {
  const filled = (map: object): object | undefined => (Object.keys(map).length > 0 ? map : undefined);
  return canonical({
    ...rest,
    metadata: { name, namespace: namespace || undefined, labels: filled(own), annotations: filled(annotations) },
  });
}

const installers: [RegExp, string][] = [
  [/^spirula\.dev/, 'Install Spirula\'s chart first, with the values of "spirula stack render FILE --values spirula".'],
  [
    /^ceph\.rook\.io/,
    'Install Rook first, with the values of "spirula stack render FILE --values rook", or give the Operator its manifests.',
  ],
];

/**
 * Compares a stack's objects with those on the API server, and applies them. This class has no way to delete an object.
 */
export class Server {
  readonly #kube: Kube;
  readonly #force: boolean;
  readonly #plurals = new Map<string, Promise<Map<string, string>>>();

  constructor(kube: Kube, force: boolean) {
    this.#kube = kube;
    this.#force = force;
  }

  /** Applies each object in a dry run, and returns the changes. Throws one error that lists all the refusals. */
  async plan(objects: KubeObject[]): Promise<Change[]> {
    const refusals = new Set<string>();
    const tryAll = async (some: KubeObject[], awaited: unknown[]): Promise<Change[]> => {
      const one = (object: KubeObject): Promise<Change[]> =>
        this.#try(object, awaited.includes(object.kind)).then(
          (change) => [change],
          (error: unknown) => {
            if (isOutage(error)) throw error;
            refusals.add(messageOf(error));
            return [];
          },
        );
      return (await pMap(some, one, { concurrency: 8 })).flat();
    };
    const { true: crds = [], false: rest = [] } = Object.groupBy(objects, ({ kind }) =>
      String(kind === 'CustomResourceDefinition'),
    );
    const first = await tryAll(crds, []);
    const changing = first
      .filter(({ action }) => action !== 'none')
      .map(({ object }) => dig(object, 'spec', 'names', 'kind'));
    const changes = [...first, ...(await tryAll(rest, changing))];
    if (refusals.size > 0)
      throw new Error(
        [`Kubernetes has ${plural(refusals.size, 'objection')}:`, ...[...refusals].toSorted()].join('\n'),
      );
    return changes;
  }

  async apply(object: KubeObject): Promise<void> {
    await this.#apply(object, false);
  }

  /** Waits until the API server serves the kinds of these objects, for at most a minute. */
  async untilServed(objects: KubeObject[]): Promise<void> {
    for (const deadline = Date.now() + 60_000; Date.now() < deadline; await pause(500)) {
      this.#plurals.clear();
      if ((await Promise.all(objects.map((object) => this.#kindOf(object)))).every(Boolean)) return;
    }
  }

  /**
   * Returns the names of the objects that an earlier version of the stack created in its namespaces, and that are no
   * longer in the stack. Only the kinds that hold data, run Jobs or route traffic are searched.
   */
  async leftBehind(objects: KubeObject[]): Promise<string[]> {
    const wanted = new Set(objects.map(nameOf));
    const namespaces = objects.filter(({ kind }) => kind === 'Namespace').map(({ metadata }) => metadata.name);
    const kinds = [
      ...dataKinds.filter((kind) => kind.startsWith('Ceph')).map((kind) => ({ apiVersion: 'ceph.rook.io/v1', kind })),
      { apiVersion: 'batch/v1', kind: 'CronJob' },
      { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' },
      { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'HTTPRoute' },
    ];
    const found = await pMap(kinds, async (type) => {
      const kind = await this.#kindOf(type);
      const lists = await pMap(kind ? namespaces : [], (namespace) =>
        this.#kube.list(kind as Kind<Stored>, namespace, { [labels.managedBy]: stackManager }),
      );
      return lists.flat().map(({ metadata }) => nameOf({ ...type, metadata }));
    });
    return found.flat().filter((name) => !wanted.has(name));
  }

  async #kindOf({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): Promise<Kind<Stored> | undefined> {
    if (!this.#plurals.has(apiVersion)) this.#plurals.set(apiVersion, this.#kube.pluralsIn(apiVersion));
    const name = (await this.#plurals.get(apiVersion))?.get(kind);
    return name === undefined ? undefined : { apiVersion, kind, plural: name, schema: Stored };
  }

  async #requireKind(object: KubeObject): Promise<Kind<Stored>> {
    const kind = await this.#kindOf(object);
    if (kind) return kind;
    const { apiVersion } = object;
    throw new Error(
      `It lacks kinds of ${apiVersion}. ${installers.find(([group]) => group.test(apiVersion))?.[1] ?? 'Install their CRDs first.'}`,
    );
  }

  async #apply(object: KubeObject, dryRun: boolean): Promise<Stored> {
    const kind = await this.#requireKind(object);
    return this.#kube.apply(kind, object, stackManager, { dryRun, force: this.#force }).catch((error: unknown) => {
      if (isNotFound(error) && dryRun) throw error;
      const fix = isConflict(error)
        ? ' Another tool has set that. Put its value in the stack, or pass --force-conflicts.'
        : object.kind === 'StorageClass' && /forbidden|immutable/.test(messageOf(error))
          ? ' Delete the StorageClass and apply again, which harms none of its volumes.'
          : '';
      throw new Error(`${nameOf(object)}: ${messageOf(error).replace(/\.?$/, '.')}${fix}`);
    });
  }

  async #try(object: KubeObject, awaited: boolean): Promise<Change> {
    const { namespace = '', name } = object.metadata;
    const kind = awaited ? await this.#kindOf(object) : await this.#requireKind(object);
    const stored = kind && (await this.#kube.get(kind, namespace, name));
    const before = stored && gistOf(stored);
    const change = (after: object): Change => ({
      object,
      before,
      after,
      action: before ? (JSON.stringify(before) === JSON.stringify(after) ? 'none' : 'update') : 'create',
    });
    try {
      const after = gistOf(await this.#apply(object, true));
      return change(before ? after : object);
    } catch (error) {
      if (awaited || !kind) return { ...change(object), unchecked: true };
      if (!isNotFound(error)) throw error;
    }
    // The object's namespace does not exist yet, so the object's fields are validated in the namespace "default".
    await this.#kube
      .mayCreate(kind, { ...object, metadata: { ...object.metadata, namespace: 'default' } })
      .catch((error: unknown) => {
        if (!isConflict(error) && !isForbidden(error) && !isNotFound(error))
          throw new Error(`${nameOf(object)}: ${messageOf(error)}`);
      });
    return change(object);
  }
}
