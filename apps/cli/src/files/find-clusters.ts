import type { Finding } from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import { dig, isMap } from '@spirula/storage-spec';
import { chartDefaults, overlay, withParameter } from './helm-values.ts';
import { parseYaml, type YamlDocument } from './yaml.ts';

type Fields = Record<string, unknown>;

export interface FoundCluster {
  kind: 'OsdCluster' | 'CephCluster';
  /** Whether the cluster was found as values for Rook's Helm chart, and not as a Kubernetes object. */
  fromValues: boolean;
  name: string;
  namespace?: string;
  /** The number of the YAML document that holds the cluster, counted from 1. */
  document: number;
  /** The path of the spec within its document. */
  path: string;
  spec: Fields;
  warnings: Finding[];
}

/** A position in a document, with the namespace and the warnings that come from the enclosing objects. */
interface Position extends Pick<FoundCluster, 'document' | 'path' | 'namespace' | 'warnings'> {
  /** The number of strings of embedded YAML that enclose this position. */
  depth: number;
}

/**
 * The deepest nesting of YAML in strings that is searched. A ConfigMap may hold an Argo CD Application whose values are
 * a string again, and nobody nests deeper than that.
 */
const maxDepth = 3;

/** Kubernetes and Argo CD keep copies of earlier specs under these keys of an object. */
const records = ['metadata', 'status', 'operation'];

function textAt(value: unknown, ...keys: string[]): string | undefined {
  const found = dig(value, ...keys);
  return typeof found === 'string' && found !== '' ? found : undefined;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const inside = (at: Position, ...keys: string[]): Position => ({
  ...at,
  path: [at.path, ...keys].filter(Boolean).join('.'),
});

const leftOut = ({ path }: Position): Finding => ({
  path,
  message: 'These values are not in the file, so they are left out. Give a file with all of the values.',
});

/** Returns the entries of a ConfigMap or a Secret, as plain text. */
function textsOf(object: Fields): Fields {
  const data = isMap(object.data) ? object.data : {};
  if (object.kind !== 'Secret') return data;
  const decoded = Object.keys(data).map((key) => [key, Buffer.from(textAt(data, key) ?? '', 'base64').toString()]);
  return overlay(Object.fromEntries(decoded), object.stringData ?? {}) as Fields;
}

/**
 * Finds every cluster that a file describes, either as an object or as the values of Rook's chart. The values may be at
 * any depth, and may be YAML inside a string. `unread` lists the strings that may hold such values, but are not valid
 * YAML.
 */
export function findClusters(documents: YamlDocument[]): { clusters: FoundCluster[]; unread: Finding[] } {
  const search = new Search(documents);
  return { clusters: search.clusters(), unread: search.unread };
}

class Search {
  readonly unread: Finding[] = [];
  readonly #documents: YamlDocument[];
  readonly #found: FoundCluster[] = [];
  /**
   * ConfigMaps and Secrets are searched last, because an entry that a HelmRelease merges into its values does not
   * describe a cluster of its own.
   */
  readonly #stores = new Map<Fields, { at: Position; merged: Set<string> }>();
  readonly #fluxReleases: [Fields, Position][] = [];

  constructor(documents: YamlDocument[]) {
    this.#documents = documents;
  }

  clusters(): FoundCluster[] {
    for (const [index, { value, warnings }] of this.#documents.entries())
      this.#walk(value, { document: index + 1, path: '', warnings, depth: 0 });
    this.#mergeFluxReleases();
    for (const [store, { at, merged }] of this.#stores)
      for (const [key, text] of Object.entries(textsOf(store)))
        if (!merged.has(key)) this.#walk(text, inside(at, 'data', key));
    this.#mergeFluxReleases();
    return this.#found.toSorted((a, b) => a.document - b.document);
  }

  #walk(value: unknown, at: Position): void {
    if (typeof value === 'string') {
      if (at.depth < maxDepth && /cephClusterSpec["']?:/.test(value)) this.#walkText(value, at);
    } else if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) this.#walk(item, { ...at, path: `${at.path}[${index}]` });
    } else if (isMap(value)) {
      this.#walkMap(value, at);
    }
  }

  #walkText(text: string, at: Position): void {
    for (const { value, warnings } of this.#parse(text, at))
      this.#walk(value, { ...at, warnings: [...at.warnings, ...warnings], depth: at.depth + 1 });
  }

  #walkMap(map: Fields, around: Position): void {
    const { kind, spec } = map;
    // Below the top of a document or a List's items, a `kind` without a `spec` is only a reference to an object.
    if ((kind === 'OsdCluster' || kind === 'CephCluster') && (isMap(spec) || /^(items\[\d+\])?$/.test(around.path))) {
      this.#found.push({
        ...inside(around, 'spec'),
        kind,
        fromValues: false,
        name: textAt(map, 'metadata', 'name') ?? 'rook-ceph',
        namespace: textAt(map, 'metadata', 'namespace'),
        spec: isMap(spec) ? spec : {},
      });
      return;
    }
    if (isMap(map.cephClusterSpec)) return this.#addValues(map, around);
    // These fields name the namespace of a Helm release: the first in Argo CD, the second in Flux and K3s, and the
    // third in Kustomize and Helmfile.
    const namespace =
      textAt(map, 'destination', 'namespace') ??
      textAt(spec, 'targetNamespace') ??
      textAt(map, 'namespace') ??
      (kind === 'HelmRelease' ? textAt(map, 'metadata', 'namespace') : around.namespace);
    const at = { ...around, namespace };
    if (kind === 'HelmRelease') this.#fluxReleases.push([map, at]);
    else if (kind === 'ConfigMap' || kind === 'Secret') this.#stores.set(map, { at, merged: new Set() });
    else if (isMap(map.helm) && ('repoURL' in map || 'chart' in map || 'parameters' in map.helm))
      this.#mergeArgoSource(map.helm, inside(at, 'helm'));
    else
      for (const [key, item] of Object.entries(map))
        if (kind === undefined || !records.includes(key)) this.#walk(item, inside(at, key));
  }

  /**
   * Parses YAML that is embedded in a string. A failure is reported only if the text mentions `cephClusterSpec`,
   * because another chart's values do not matter here.
   */
  #parse(text: string, { path }: Position): YamlDocument[] {
    try {
      return parseYaml(text, 'This text').map(({ value, warnings }) => ({
        value,
        warnings: warnings.map((warning) => ({ ...warning, path: `${path}.${warning.path}` })),
      }));
    } catch (error) {
      if (text.includes('cephClusterSpec')) this.unread.push({ path, message: messageOf(error) });
      return [];
    }
  }

  /** Argo CD ignores `values` when there is a `valuesObject`, and sets `parameters` over either. */
  #mergeArgoSource(helm: Fields, around: Position): void {
    const key = isMap(helm.valuesObject) ? 'valuesObject' : 'values';
    const at = inside(around, key);
    const given = helm[key];
    const [parsed] = typeof given === 'string' ? this.#parse(given, at) : [{ value: given, warnings: [] }];
    const notes = ['valueFiles', 'fileParameters']
      .filter((files) => listOf(helm[files]).length > 0)
      .map((files) => leftOut(inside(around, files)));
    if (key === 'valuesObject' && helm.values)
      notes.push({
        path: inside(around, 'values').path,
        message: 'Ignored, as in Argo CD, since valuesObject is set.',
      });
    const values = listOf(helm.parameters).reduce(
      (below, one) =>
        withParameter(
          below,
          textAt(one, 'name') ?? '',
          scalarText(dig(one, 'value')),
          dig(one, 'forceString') === true,
        ),
      parsed?.value,
    );
    this.#walk(values, { ...at, warnings: [...at.warnings, ...(parsed?.warnings ?? []), ...notes] });
  }

  /**
   * Flux merges the entries of `valuesFrom` in order, and then merges `values` over the result. An entry with a
   * `targetPath` overrides everything before it.
   */
  #mergeFluxReleases(): void {
    for (const [release, around] of this.#fluxReleases.splice(0)) {
      const inline = dig(release, 'spec', 'values') ?? {};
      const notes: Finding[] = [];
      const targeted: [path: string, text: string][] = [];
      let values: unknown = {};
      for (const [index, reference] of listOf(dig(release, 'spec', 'valuesFrom')).entries()) {
        const from = inside(around, 'spec', `valuesFrom[${index}]`);
        const text = this.#referredText(reference, textAt(release, 'metadata', 'namespace'));
        const target = textAt(reference, 'targetPath');
        if (text === undefined) notes.push(leftOut(from));
        else if (target !== undefined) targeted.push([target, text]);
        else
          for (const { value, warnings } of this.#parse(text, from)) {
            values = overlay(values, value ?? {});
            notes.push(...warnings);
          }
      }
      values = targeted.reduce(
        (below, [path, text]) => {
          const [, quote, quoted] = /^(["'])(.*)\1$/s.exec(text) ?? [];
          return withParameter(below, path, quoted ?? text, quote !== undefined);
        },
        overlay(values, inline),
      );
      this.#walk(values, { ...inside(around, 'spec', 'values'), warnings: [...around.warnings, ...notes] });
    }
  }

  /**
   * Returns the text that an entry of `valuesFrom` refers to, or undefined unless exactly one object in the file
   * matches. A missing namespace matches any other, because Kustomize may add the namespaces later.
   */
  #referredText(reference: unknown, namespace: string | undefined): string | undefined {
    const [only, second] = [...this.#stores].filter(([store]) => {
      const own = textAt(store, 'metadata', 'namespace');
      return (
        store.kind === textAt(reference, 'kind') &&
        textAt(store, 'metadata', 'name') === textAt(reference, 'name') &&
        (own === undefined || namespace === undefined || own === namespace)
      );
    });
    if (!only || second) return undefined;
    const key = textAt(reference, 'valuesKey') ?? 'values.yaml';
    only[1].merged.add(key);
    return textAt(textsOf(only[0]), key);
  }

  #addValues(values: Fields, around: Position): void {
    const at = inside(around, 'cephClusterSpec');
    const notes = ['useAllNodes', 'useAllDevices']
      .filter((key) => dig(values.cephClusterSpec, 'storage', key) === undefined)
      .map((key) => ({
        path: `${at.path}.storage.${key}`,
        message: "Not set, so the chart's default applies, which is true. Set it to false if you do not mean that.",
      }));
    // An ApplicationSet fills in its template only in the cluster.
    const [namespace, name] = [at.namespace, textAt(values, 'clusterName') ?? at.namespace].map((text) => {
      if (!text?.includes('{{')) return text;
      notes.push({
        path: at.path,
        message: `${text} is a template, so the cluster's name and namespace are not known.`,
      });
      return undefined;
    });
    this.#found.push({
      ...at,
      kind: 'CephCluster',
      fromValues: true,
      name: name ?? 'rook-ceph',
      namespace,
      spec: overlay(chartDefaults, values.cephClusterSpec) as Fields,
      warnings: [...at.warnings, ...new Map(notes.map((note) => [note.path, note])).values()],
    });
  }
}

const scalarText = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));
