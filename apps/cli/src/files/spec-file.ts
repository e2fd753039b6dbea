import { type Finding, fitName, maxClusterName } from '@spirula/api';
import { describeFindings, dig, readSettings, rookDefaults, rookStorage, type Settings } from '@spirula/storage-spec';
import { UsageError } from '../errors.ts';
import { storageOfDriveGroups } from './drive-groups.ts';
import { findClusters, type FoundCluster } from './find-clusters.ts';
import { readText } from './text.ts';
import { parseYaml } from './yaml.ts';

type Spec = Record<string, unknown>;

/** The cluster that a file describes, converted to an OsdCluster. */
export interface SpecFile {
  /** Whether the file was written for Rook. */
  fromRook: boolean;
  name: string;
  namespace?: string;
  spec: Spec;
  settings: Settings;
  /** Returns the settings as they would be with the given spec of a Rook cluster that is not in the file. */
  settingsUnder(rook: Spec): Settings;
}

const fullName = ({ name, namespace }: FoundCluster): string => (namespace ? `${namespace}/${name}` : name);
const positionOf = ({ document, path }: FoundCluster): string => `${document}:${path}`;

/**
 * Lists the value of --cluster that selects each cluster. A cluster that shares its name with another is selected by
 * its document's number and its path.
 */
function choicesAmong(clusters: FoundCluster[]): string {
  const choiceFor = (one: FoundCluster): string =>
    clusters.some((other) => other !== one && [other.name, fullName(other)].includes(fullName(one)))
      ? positionOf(one)
      : fullName(one);
  return clusters.slice(0, 100).map(choiceFor).join(', ');
}

/** A drive group says nothing of how Ceph is reached, so those fields are left for the user to fill in. */
function fromDriveGroups(storage: object, notes: Finding[], name = 'ceph'): SpecFile {
  const spec = { ceph: { monitors: ['MONITOR'], secretName: 'SECRET' }, image: 'IMAGE', storage };
  const read = readSettings(spec);
  const toFill = {
    path: 'spec',
    message: 'Replace MONITOR, SECRET and IMAGE with the monitors, the Secret with a key, and the Ceph image.',
  };
  const settings = { ...read, warnings: [toFill, ...notes, ...read.warnings] };
  return { fromRook: false, name: fitName(name, maxClusterName), spec, settings, settingsUnder: () => settings };
}

/** Reads an OsdCluster, a CephCluster or Rook's Helm values, however they are wrapped and whatever else the file has. */
export async function readSpecFile(file: string, wanted?: string): Promise<SpecFile> {
  const documents = parseYaml(await readText(file), file);
  const { clusters: all, unread } = findClusters(documents);
  const driveGroups = all.length === 0 ? storageOfDriveGroups(documents) : undefined;
  if (driveGroups) return fromDriveGroups(driveGroups.storage, driveGroups.warnings, wanted);
  const named = all.filter(
    (one) => wanted === undefined || [one.name, fullName(one), positionOf(one)].includes(wanted),
  );
  const own = named.filter(({ kind }) => kind === 'OsdCluster');
  const [found, second] = own.length > 0 ? own : named;
  // If some values cannot be read, the values that were found may be incomplete, or may belong to another cluster.
  if (unread.length > 0 && (!found || (found.fromValues && wanted === undefined)))
    throw new UsageError(`${file} has values that cannot be read. ${describeFindings(unread)}`);
  if (all.length === 0)
    throw new UsageError(
      `${file} has no OsdCluster, no CephCluster, no Helm values with cephClusterSpec, and no cephadm drive group. If it takes its values from another file, give that one.`,
    );
  if (!found || second)
    throw new UsageError(`${file} describes these clusters: ${choicesAmong(all)}. Choose one with --cluster.`);

  const fromRook = found.kind === 'CephCluster';
  const spec = fromRook
    ? { ceph: { rookCluster: found.name }, ...rookDefaults(found.spec), ...rookStorage(found.spec) }
    : found.spec;
  const [rook, otherRook] = all.filter(
    ({ kind, name, namespace = found.namespace }) =>
      !fromRook &&
      kind === 'CephCluster' &&
      name === dig(spec, 'ceph', 'rookCluster') &&
      (found.namespace ?? namespace) === namespace,
  );
  if (rook && otherRook)
    throw new UsageError(
      `${file} describes the Rook cluster ${rook.name} twice, at ${positionOf(rook)} and ${positionOf(otherRook)}. Remove one.`,
    );
  const settingsUnder = (rookSpec?: Spec): Settings => {
    const settings = readSettings(spec, { path: found.path, rook: rookSpec });
    return { ...settings, warnings: [...unread, ...found.warnings, ...settings.warnings] };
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
