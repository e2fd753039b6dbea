import type { Finding } from '@spirula/api';
import { z } from 'zod';
import {
  type Findings,
  isMap,
  later,
  type Notes,
  readList,
  readMap,
  readOrWarn,
  readValue,
  type Values,
} from './reader.ts';
import { crushName, decimal, flag, pattern, type Pattern, sizeRange, text, whole } from './scalars.ts';

/** A value with the key it came from, for messages about it. */
export interface Located<T> {
  value: T;
  path: string;
}

const configFields = {
  osdsPerDevice: later,
  encryptedDevice: flag,
  metadataDevice: text,
  databaseSizeMB: later,
  deviceClass: crushName,
  initialWeight: text
    .transform((value) => value.replace(/\s*TiB$/, ''))
    .pipe(decimal(0, 10_000) as z.ZodType<number, string>),
  primaryAffinity: decimal(0, 1),
  crushRoot: crushName,
  storeType: text,
};

export type OsdConfig = Omit<
  Values<typeof configFields>,
  'metadataDevice' | 'storeType' | 'osdsPerDevice' | 'databaseSizeMB'
> & {
  osdsPerDevice?: number;
  databaseSizeMB?: number;
  metadataDevice?: Located<string>;
};

const configNotes: Notes = {
  journalSizeMB: 'Journals went with FileStore, so this is ignored. Use metadataDevice and databaseSizeMB.',
  walSizeMB: 'Ignored, as in Rook: the WAL lies inside the database. Use databaseSizeMB.',
};

const [osdCount, megabytes] = [whole(1), whole(0, 2 ** 31)];

/**
 * Reads a `config` map. If `osdsPerDevice` is unusable, Rook takes it as 1 on a cluster or a node, and as unset on a
 * device, and so does this function.
 */
function readConfig(raw: unknown, path: string, found: Findings, of: 'node' | 'device'): OsdConfig {
  const outside = notesFor(
    Object.keys(selectionFields),
    'It belongs beside config, not in it, so it is ignored. Move it out.',
  );
  const {
    metadataDevice,
    storeType,
    osdsPerDevice: count,
    databaseSizeMB: size,
    ...config
  } = readMap(raw, path, configFields, found, {
    ...outside,
    ...configNotes,
  });
  if (storeType !== undefined && storeType !== 'bluestore') {
    const message = `Ceph no longer has ${storeType}. OSDs will use BlueStore: remove this key.`;
    found.warnings.push({ path: `${path}.storeType`, message });
  }
  const instead = of === 'node' ? 'Each disk gets 1 OSD, as in Rook.' : 'Ignored, as in Rook.';
  const osdsPerDevice =
    readOrWarn(count, `${path}.osdsPerDevice`, osdCount, found, instead) ??
    (count !== undefined && of === 'node' ? 1 : undefined);
  const databaseSizeMB = readOrWarn(size, `${path}.databaseSizeMB`, megabytes, found, 'Ignored, as in Rook.') ?? 0;
  if (databaseSizeMB > 0 && databaseSizeMB < 1024) {
    const message = 'Sizes under 1024 are ignored, as in Rook. Raise it, or remove it to share the device evenly.';
    found.warnings.push({ path: `${path}.databaseSizeMB`, message });
  }
  return {
    ...config,
    ...(osdsPerDevice !== undefined && { osdsPerDevice }),
    ...(databaseSizeMB >= 1024 && { databaseSizeMB }),
    ...(metadataDevice && { metadataDevice: { value: metadataDevice, path: `${path}.metadataDevice` } }),
  };
}

function notesFor(keys: string[], note: string): Notes {
  return Object.fromEntries(keys.map((key) => [key, note]));
}

/** The warnings for a key that belongs inside `config` but was written beside it. */
const misplacedConfig = notesFor(Object.keys(configFields), 'It is ignored beside config. Move it into config.');

const selectorFields = { size: sizeRange, rotational: flag, model: text, vendor: text };
export type DeviceSelector = Values<typeof selectorFields>;

export interface ListedDevice {
  name: string;
  path: string;
  config: OsdConfig;
}

/** The fields that the cluster and each of its nodes can both set. */
export interface Selection {
  useAllDevices?: Located<boolean>;
  devices?: Located<ListedDevice[]>;
  deviceFilter?: Located<Pattern>;
  devicePathFilter?: Located<Pattern>;
  deviceSelector?: Located<DeviceSelector>;
  /** The names, links, serials or ids of disks that get no new OSD, whatever selects them. */
  excludeDevices: string[];
  config: OsdConfig;
  /** CRUSH buckets, by type. */
  location: Record<string, string>;
}

const location = text.transform((source, context): Record<string, string> => {
  const pairs = source.split(/[,\s]+/).filter(Boolean);
  const bad = pairs.find((pair) => !/^\w+=\w[\w.-]*$/.test(pair));
  if (bad !== undefined) context.addIssue(`${bad} is not a CRUSH type and bucket, such as rack=r1`);
  return Object.fromEntries(pairs.map((pair) => pair.split('=') as [string, string]));
});

// YAML changes a serial that looks like a number, such as 0123 or 12E4, which would then protect nothing.
const diskName = z.string('Expected the name or serial of a disk, in quotes if it looks like a number').trim();

export const selectionFields = {
  useAllDevices: flag,
  devices: later,
  deviceFilter: pattern,
  devicePathFilter: pattern,
  deviceSelector: later,
  excludeDevices: later,
  config: later,
  location,
};

export const selectionNotes: Notes = {
  ...misplacedConfig,
  directories:
    'Ceph no longer runs OSDs in directories, so this is ignored. List a disk, partition or logical volume under devices.',
  volumeClaimTemplates: 'Ignored here, as in Rook. Use storageClassDeviceSets.',
};

export function readSelection(values: Values<typeof selectionFields>, path: string, found: Findings): Selection {
  const located = <T>(key: string, value: T | undefined): Located<T> | undefined =>
    value === undefined ? undefined : { value, path: `${path}.${key}` };
  const nameless: Finding[] = [];
  const devices = readList(values.devices, `${path}.devices`, found, (raw, at) => {
    const device = readDevice(raw, at, found);
    if (!device) nameless.push({ path: at, message: 'This device has no name. Write "- name: sdb".' });
    return device;
  });
  // Rook skips a device without a name, so that is only a warning. If no device is left it is an error, because a wider
  // selector would then apply.
  for (const finding of nameless) (devices.length > 0 ? found.warnings : found.errors).push(finding);
  for (const key of ['deviceFilter', 'devicePathFilter'] as const)
    if (values[key]?.source === 'all')
      found.warnings.push({
        path: `${path}.${key}`,
        message: 'Rook takes "all" for every disk, but here it is only a pattern. Set useAllDevices instead.',
      });
  const selector = readMap(values.deviceSelector, `${path}.deviceSelector`, selectorFields, found);
  // deviceSelector narrows the choice of disks, so ignoring a misspelt key would widen it. That is too dangerous for a
  // mere warning.
  if (isMap(values.deviceSelector) && Object.keys(values.deviceSelector).some((key) => !(key in selectorFields))) {
    found.errors.push({
      path: `${path}.deviceSelector`,
      message: 'Only size, rotational, model and vendor can be selected on.',
    });
  }
  return {
    useAllDevices: located('useAllDevices', values.useAllDevices),
    devices: located('devices', devices.length > 0 ? devices : undefined),
    deviceFilter: located('deviceFilter', values.deviceFilter),
    devicePathFilter: located('devicePathFilter', values.devicePathFilter),
    deviceSelector: located('deviceSelector', Object.keys(selector).length > 0 ? selector : undefined),
    excludeDevices: readList(values.excludeDevices, `${path}.excludeDevices`, found, (raw, at) =>
      readValue(raw, at, diskName, found),
    ),
    config: readConfig(values.config, `${path}.config`, found, 'node'),
    location: values.location ?? {},
  };
}

function readDevice(raw: unknown, path: string, found: Findings): ListedDevice | undefined {
  const fields = { name: text, fullpath: text, config: later };
  const values = readMap(typeof raw === 'string' ? { name: raw } : raw, path, fields, found, misplacedConfig);
  const name = values.fullpath ?? values.name;
  return name === undefined
    ? undefined
    : { name, path, config: readConfig(values.config, `${path}.config`, found, 'device') };
}

/** Merges two selections. The node's own fields apply where it sets them, and the cluster's apply elsewhere. Exclusions add up. */
export function inherit(cluster: Selection, node: Selection): Selection {
  return {
    useAllDevices: node.useAllDevices ?? cluster.useAllDevices,
    devices: node.devices ?? cluster.devices,
    deviceFilter: node.deviceFilter ?? cluster.deviceFilter,
    devicePathFilter: node.devicePathFilter ?? cluster.devicePathFilter,
    deviceSelector: node.deviceSelector ?? cluster.deviceSelector,
    excludeDevices: [...cluster.excludeDevices, ...node.excludeDevices],
    config: { ...cluster.config, ...node.config },
    location: { ...cluster.location, ...node.location },
  };
}

/** Only the first of these selectors that is set chooses disks, as in Rook. */
const precedence = ['devices', 'deviceFilter', 'devicePathFilter', 'useAllDevices'] as const;

/**
 * Returns the paths of the selectors that are set, starting with the selector that applies. deviceSelector is not
 * listed, because it narrows that selector or is used alone.
 */
export function selectorPaths(selection: Selection): string[] {
  return precedence.flatMap((key) => (selection[key]?.value ? [selection[key].path] : []));
}
