import { type Finding, fitName, maxClusterName } from '@spirula/api';
import { dig, isMap, readSettings, rookDefaults, rookStorage, type Settings } from '@spirula/disks';
import { UsageError } from '../errors.ts';
import { readText } from './text.ts';
import { parseYaml, type YamlDocument } from './yaml.ts';

type Spec = Record<string, unknown>;

interface Found {
  kind: 'OsdCluster' | 'CephCluster';
  name: string;
  namespace?: string;
  /** Where the spec lies in its document. */
  path: string;
  spec: Spec;
  warnings: Finding[];
}

/** What a file asks for, as an OsdCluster. */
export interface SpecFile {
  /** Whether it was written for Rook. */
  fromRook: boolean;
  name: string;
  namespace?: string;
  spec: Spec;
  settings: Settings;
  /** The same, under the spec of a Rook cluster that is not in the file. */
  settingsUnder(rook: Spec): Settings;
}

/** Reads an OsdCluster, a CephCluster, Rook's Helm values or a Flux HelmRelease, from among any other documents. */
export async function readSpecFile(file: string, wanted?: string): Promise<SpecFile> {
  const documents = parseYaml(await readText(file), file).flatMap(unwrapList);
  const all = documents.flatMap((document) => recognise(document) ?? []);
  const named = all.filter(
    ({ name, namespace }) => wanted === undefined || [name, `${namespace}/${name}`].includes(wanted),
  );
  const own = named.filter(({ kind }) => kind === 'OsdCluster');
  const [found, second] = own.length > 0 ? own : named;
  const names = all.map(({ name, namespace }) => (namespace ? `${namespace}/${name}` : name)).join(', ');
  if (all.length === 0)
    throw new UsageError(
      `${file} has no OsdCluster, no CephCluster, and no Helm values or HelmRelease with cephClusterSpec.`,
    );
  if (!found || second) throw new UsageError(`${file} describes these clusters: ${names}. Choose one with --cluster.`);

  const fromRook = found.kind === 'CephCluster';
  const spec = fromRook
    ? { ceph: { rookCluster: found.name }, ...rookDefaults(found.spec), ...rookStorage(found.spec) }
    : found.spec;
  const rook = fromRook
    ? undefined
    : all.find(({ kind, name }) => kind === 'CephCluster' && name === dig(spec, 'ceph', 'rookCluster'));
  const settingsUnder = (rookSpec?: Spec): Settings => {
    const settings = readSettings(spec, { path: found.path, rook: rookSpec });
    return { ...settings, warnings: [...found.warnings, ...settings.warnings] };
  };
  return {
    fromRook,
    name: fitName(found.name.replaceAll('.', '-'), maxClusterName),
    namespace: found.namespace,
    spec,
    settings: settingsUnder(rook?.spec),
    settingsUnder,
  };
}

function unwrapList(document: YamlDocument): YamlDocument[] {
  const items = dig(document.value, 'items');
  return Array.isArray(items) ? items.map((value: unknown) => ({ ...document, value })) : [document];
}

const textAt = (value: unknown, ...keys: string[]): string | undefined => {
  const found = dig(value, ...keys);
  return typeof found === 'string' && found !== '' ? found : undefined;
};

function recognise({ value, warnings }: YamlDocument): Found | undefined {
  const kind = textAt(value, 'kind');
  const namespace = textAt(value, 'metadata', 'namespace');
  if (kind === 'OsdCluster' || kind === 'CephCluster') {
    const spec = dig(value, 'spec');
    return {
      kind,
      name: textAt(value, 'metadata', 'name') ?? 'rook-ceph',
      namespace,
      path: 'spec',
      spec: isMap(spec) ? spec : {},
      warnings,
    };
  }
  const at = kind === 'HelmRelease' ? ['spec', 'values'] : [];
  const values = dig(value, ...at);
  if (!isMap(values) || !isMap(values.cephClusterSpec)) return undefined;

  const path = [...at, 'cephClusterSpec'].join('.');
  const release = textAt(value, 'spec', 'targetNamespace') ?? namespace;
  const notes = [...warnings];
  if (dig(value, 'spec', 'valuesFrom')) {
    notes.push({
      path: 'spec.valuesFrom',
      message: 'These values are not in the file, so they are left out. Use the output of "helm get values".',
    });
  }
  for (const key of ['useAllNodes', 'useAllDevices']) {
    if (dig(values.cephClusterSpec, 'storage', key) !== undefined) continue;
    notes.push({
      path: `${path}.storage.${key}`,
      message: "Not set, so the chart's default applies, which is true. Set it to false if you do not mean that.",
    });
  }
  const spec = overlay(chartDefaults, values.cephClusterSpec) as Spec;
  return {
    kind: 'CephCluster',
    name: textAt(values, 'clusterName') ?? release ?? 'rook-ceph',
    namespace: release,
    path,
    spec,
    warnings: notes,
  };
}

/** The defaults of the rook-ceph-cluster chart that bear on OSDs. */
const chartDefaults = {
  storage: { useAllNodes: true, useAllDevices: true },
  resources: {
    osd: { limits: { memory: '4Gi' }, requests: { cpu: '1000m', memory: '4Gi' } },
    prepareosd: { requests: { cpu: '500m', memory: '50Mi' } },
  },
};

/** As Helm merges values: maps key by key, and anything else, a null included, in place of the default. */
function overlay(defaults: unknown, values: unknown): unknown {
  if (!isMap(defaults) || !isMap(values)) return values === undefined ? defaults : values;
  return Object.fromEntries(
    Object.keys({ ...defaults, ...values }).map((key) => [key, overlay(defaults[key], values[key])]),
  );
}
