import type { Finding } from '@spirula/api';
import { isMap } from '@spirula/storage-spec';
import { z } from 'zod';
import { UsageError } from '../errors.ts';
import type { YamlDocument } from './yaml.ts';

// This file turns cephadm's OSD service specifications, which it calls drive groups, into an OsdCluster's storage. Whatever
// has no equivalent is refused, because leaving it out would take more disks, or lay them out otherwise.

const noEquivalent = (advice: string): z.ZodOptional<z.ZodNever> =>
  z.never(`Spirula has no equivalent. ${advice}`).optional();
const text = z.union([z.string(), z.number()]).transform(String);
const flag = z.union([z.boolean(), z.literal([0, 1]).transform(Boolean), z.stringbool()]);

const Path = z.union([
  z.string().transform((path) => ({ path, crush_device_class: undefined })),
  z.strictObject({ path: z.string(), crush_device_class: text.optional() }),
]);

const DataDevices = z.strictObject({
  all: flag.optional(),
  paths: z.array(Path).optional(),
  size: text.optional(),
  rotational: flag.optional(),
  model: text.optional(),
  vendor: text.optional(),
  limit: noEquivalent('List the disks under paths.'),
});

const oneDevice =
  'A metadata device is named, and not selected. Write "paths" with one device, in a group for each kind of host.';
const Layout = z.strictObject({
  data_devices: DataDevices,
  db_devices: z.strictObject({ paths: z.tuple([Path], oneDevice) }, oneDevice).optional(),
  wal_devices: noEquivalent('Remove it, and the WAL lies inside the database.'),
  block_db_size: text.optional(),
  encrypted: flag.optional(),
  osds_per_device: z.coerce.number().optional(),
  crush_device_class: text.optional(),
  filter_logic: z.literal(['AND', 'and'], 'Only AND has an equivalent. List the disks under paths.').optional(),
  objectstore: z.literal('bluestore').optional(),
  method: z.string().optional(),
});

const Placement = z.strictObject({
  hosts: z.array(z.union([text, z.object({ hostname: text }).transform(({ hostname }) => hostname)])).optional(),
  label: text.optional(),
  host_pattern: z.literal('*', 'Only * has an equivalent. List the hosts, or use a label.').optional(),
});

type Selection = Record<string, unknown> & { devices?: object[] };

function parse<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const problems = error.issues.map(({ path, message }) => `${[where, ...path].join('.')}: ${message}`);
  throw new UsageError(['The drive group cannot be imported.', ...problems].join('\n'));
}

/** cephadm reads K, M, G and T as powers of 1,024 in this field, and a bare number as bytes. */
function megabytesOf(size: string, where: string): string {
  const [, amount, unit = ''] = /^([\d.]+)\s*([KMGT]?)i?B?$/i.exec(size) ?? [];
  if (amount === undefined) throw new UsageError(`${where}.block_db_size: ${size} is not a size. Write it as 60G.`);
  return String(Math.round(Number(amount) * 1024 ** (unit === '' ? -2 : 'KMGT'.indexOf(unit.toUpperCase()) - 1)));
}

function selectionOf(layout: z.infer<typeof Layout>, where: string): Selection {
  const { all, paths, limit: _, ...filters } = layout.data_devices;
  const config = {
    metadataDevice: layout.db_devices?.paths[0].path,
    databaseSizeMB: layout.block_db_size && megabytesOf(layout.block_db_size, where),
    encryptedDevice: layout.encrypted ? 'true' : undefined,
    osdsPerDevice: layout.osds_per_device?.toString(),
    deviceClass: layout.crush_device_class,
  };
  const stated = (values: object): object | undefined => {
    const entries = Object.entries(values).filter(([, value]) => value !== undefined);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  if (!paths) return { ...stated({ useAllDevices: all, deviceSelector: stated(filters), config: stated(config) }) };
  return {
    devices: paths.map(({ path, crush_device_class: deviceClass = config.deviceClass }) => ({
      ...stated({ name: path, config: stated({ ...config, deviceClass }) }),
    })),
  };
}

/** Returns the storage that the drive groups among these documents describe, or undefined if there is no drive group. */
export function storageOfDriveGroups(documents: YamlDocument[]): { storage: object; warnings: Finding[] } | undefined {
  const groups = documents
    .flatMap(({ value }) => [value].flat())
    .filter(isMap)
    .filter(({ service_type: type }) => type === 'osd');
  if (groups.length === 0) return undefined;
  const warnings: Finding[] = [];
  const selections = new Map<string, Selection>();
  for (const {
    service_type: _type,
    service_id: id,
    service_name: _name,
    status: _status,
    events: _events,
    placement,
    unmanaged,
    spec,
    ...inline
  } of groups) {
    const where = `osd.${typeof id === 'string' ? id : 'unnamed'}`;
    if (unmanaged === true) {
      warnings.push({
        path: where,
        message: 'It is left out, because cephadm makes no OSDs for an unmanaged group either.',
      });
      continue;
    }
    const { hosts, label, host_pattern: pattern } = parse(Placement, placement, `${where}.placement`);
    if ([hosts, label, pattern].filter(Boolean).length !== 1)
      throw new UsageError(`${where}.placement needs exactly one of hosts, label and host_pattern.`);
    const selection = selectionOf(parse(Layout, { ...inline, ...(isMap(spec) && spec) }, where), where);
    for (const place of hosts?.map((host) => `host ${host}`) ?? [
      label === undefined ? 'all hosts' : `label ${label}`,
    ]) {
      const other = selections.get(place);
      if (other && !(other.devices && selection.devices))
        throw new UsageError(
          `${where} and another group both select disks for ${place}, and a node has one selector. List the disks of both under paths.`,
        );
      selections.set(place, other ? { devices: [other.devices ?? [], selection.devices ?? []].flat() } : selection);
    }
  }
  const placed = (kind: string): [string, Selection][] =>
    [...selections].flatMap(([place, selection]) =>
      place.startsWith(`${kind} `) ? [[place.slice(kind.length + 1), selection]] : [],
    );
  const [everywhere] = placed('all');
  const nodes = placed('host').map(([name, selection]) => ({ name, ...selection }));
  const nodeGroups = placed('label').map(([name, selection]) => ({
    name,
    nodeSelector: { [`ceph.io/${name}`]: 'true' },
    ...selection,
  }));
  if (everywhere && selections.size > 1)
    throw new UsageError(
      'A group for every host cannot be combined with others, because a node has one selector. List its hosts.',
    );
  for (const { name } of nodeGroups)
    warnings.push({
      path: `label ${name}`,
      message: `Give its hosts the label with "kubectl label node NODE ceph.io/${name}=true". A node follows only its first group.`,
    });
  const storage = everywhere
    ? { useAllNodes: true, ...everywhere[1] }
    : { ...(nodes.length > 0 && { nodes }), ...(nodeGroups.length > 0 && { nodeGroups }) };
  return { storage, warnings };
}
