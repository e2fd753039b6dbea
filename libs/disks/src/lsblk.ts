import { basename } from 'node:path';
import type { Device } from '@spirula/api';
import { z } from 'zod';
import { type Evidence, identify } from './identity.ts';

// Older versions of lsblk print every value as a string.
const text = z
  .union([z.string(), z.number()])
  .nullish()
  .transform((value) => String(value ?? '').trim() || undefined);
const flag = z
  .union([z.boolean(), z.literal([0, 1, '0', '1', 'true', 'false'])], 'expected true, false, 1 or 0')
  .nullish()
  .transform((value) => (value === null || value === undefined ? undefined : ['1', 'true'].includes(String(value))));
const size = text.transform((value, context) => {
  if (value === undefined) return undefined;
  // Without --bytes, lsblk rounds to binary units and uses the locale's decimal mark.
  const [, digits, unit = ''] = /^(\d+(?:[.,]\d+)?) ?([KMGTPE]?)(?:i?B)?$/.exec(value) ?? [];
  if (digits !== undefined)
    return Math.round(Number(digits.replace(',', '.')) * 1024 ** (unit ? 'KMGTPE'.indexOf(unit) + 1 : 0));
  context.addIssue(`"${value}" is not a size such as 3.6T or 4000787030016`);
  return z.NEVER;
});

const Row = z.object({
  name: z.string().min(1),
  type: z.string(),
  kname: text,
  pkname: text,
  path: text,
  'maj:min': text,
  'id-link': text,
  size,
  rota: flag,
  ro: flag,
  rm: flag,
  state: text,
  serial: text,
  wwn: text,
  model: text,
  vendor: text,
  tran: text,
  subsystems: text,
  zoned: text,
  fstype: text,
  pttype: text,
  partuuid: text,
  partlabel: text,
  mountpoint: text,
  mountpoints: z.array(text).nullish(),
  get children() {
    return z.array(Row).nullish();
  },
});
type Row = z.infer<typeof Row>;

const Lsblk = z.object({ blockdevices: z.array(Row) });

/** The columns that are read from lsblk. All of them exist since util-linux 2.33. */
export const lsblkColumns =
  'NAME,KNAME,PKNAME,PATH,MAJ:MIN,TYPE,SIZE,ROTA,RO,RM,STATE,SERIAL,WWN,MODEL,VENDOR,TRAN,ZONED,FSTYPE,PTTYPE,PARTUUID,PARTLABEL,MOUNTPOINT';

/** Looks up, by a device's major:minor, what udev knows and lsblk does not print. */
export type Udev = (number: string) => { links: string[]; probedAt?: string; initialized?: string };

/** A device whose links were worked out without udev, and so may have others. */
export type ListedDevice = Device & { linksGuessed?: boolean };

/**
 * Turns the output of `lsblk --json` into a flat list, sorted by name.
 * Without `udev`, links are worked out from models and serials by udev's usual rules.
 * `knownIds` are the ids that the node's disks have been given before.
 */
export function parseLsblk(json: unknown, udev?: Udev, knownIds: string[] = []): ListedDevice[] {
  const found = new Map<string, { row: Row; parents: Set<string> }>();
  const visit = (row: Row, parent?: string): void => {
    const name = basename(row.kname ?? row.name);
    // A multipath map, or a volume on several disks, is printed once under each parent.
    const entry = found.get(name) ?? { row, parents: new Set() };
    found.set(name, entry);
    const above = parent ?? (row.pkname && basename(row.pkname));
    if (above) entry.parents.add(above);
    for (const child of row.children ?? []) visit(child, name);
  };
  for (const row of Lsblk.parse(json).blockdevices) visit(row);

  const built = new Map<string, Described>();
  const started = new Set<string>();
  const build = (name: string): Described | undefined => {
    const entry = found.get(name);
    if (!entry || started.has(name)) return built.get(name);
    started.add(name);
    // A parent that forms a cycle is dropped, since it would make every walk endless. Only hand-made input has a cycle.
    const parents = [...entry.parents].toSorted().filter((parent) => build(parent) !== undefined || !found.has(parent));
    const below = parents.flatMap((parent) => built.get(parent) ?? []);
    const described = describe(entry.row, name, parents, below, udev);
    built.set(name, described);
    return described;
  };
  const all = [...found.keys()].toSorted(byKernelName).flatMap((name) => build(name) ?? []);
  const idOf = identify(
    all.map(({ evidence }) => evidence),
    knownIds,
  );
  return all.map(({ device, evidence }) => ({ id: idOf(evidence), ...device }));
}

/** Sorts kernel names in the order in which the kernel assigns them, so that sdz comes before sdaa. */
export function byKernelName(a: string, b: string): number {
  const [stemA, stemB] = [a.replace(/\d.*/, ''), b.replace(/\d.*/, '')];
  return (
    order(stemA.slice(0, 2), stemB.slice(0, 2)) ||
    stemA.length - stemB.length ||
    order(stemA, stemB) ||
    numeric.compare(a, b)
  );
}

const numeric = new Intl.Collator('en', { numeric: true });
const order = (a: string, b: string): number => Number(a > b) - Number(a < b);

interface Described {
  device: Omit<ListedDevice, 'id'>;
  evidence: Evidence;
}

/**
 * The states in which SCSI, NVMe or Xen has given up on a disk. The other states are transient, as a reset is, or mean
 * that the disk is healthy.
 */
const offlineStates = /^((transport-)?offline|cancel|deleted|deleting.*|dead|Closing|Closed)$/;

function describe(row: Row, name: string, parents: string[], below: Described[], udev?: Udev): Described {
  const parent = below[0]?.device;
  const mapped = name.startsWith('dm-') || ['lvm', 'crypt', 'mpath'].includes(row.type);
  const path = row.path ?? (row.name.startsWith('/') ? row.name : `/dev/${mapped ? 'mapper/' : ''}${row.name}`);
  const known = udev?.(row['maj:min'] ?? '');
  // udev does not hear of a volume that was activated in a container.
  const guessed = !known || row.type === 'lvm' ? usualLinks(row, path, parent) : [];
  const links = [...new Set([...(known?.links ?? []), ...guessed])].toSorted();
  // A partition or multipath map is a view of its disk, and shows that disk's serial, model and vendor.
  const disk = ['part', 'mpath'].includes(row.type) ? parent : undefined;
  const device = {
    name,
    path,
    type: row.type,
    parents,
    links,
    serial: row.serial ?? disk?.serial,
    model: row.model ?? disk?.model,
    vendor: row.vendor ?? disk?.vendor,
    sizeBytes: row.size,
    rotational: row.rota,
    readOnly: row.ro || undefined,
    removable: row.rm || undefined,
    offline: offlineStates.test(row.state ?? '') || undefined,
    // lsblk calls every NVMe transport "nvme".
    transport: row.subsystems?.includes('nvme-fabrics') ? 'nvme-fabrics' : row.tran,
    zoned: row.zoned === 'none' ? undefined : row.zoned,
    signature: row.fstype,
    // lsblk repeats a disk's table type on each of its partitions.
    partitionTable: row.type === 'part' ? undefined : row.pttype,
    mountpoint: row.mountpoint ?? row.mountpoints?.find(Boolean),
    probedAt: known?.probedAt,
    ...(!udev && { linksGuessed: true }),
  };
  const { wwn, partuuid } = row;
  const evidence = { ...device, wwn, partuuid, initialized: known?.initialized };
  return { device, evidence: { ...evidence, parents: below.map((one) => one.evidence) } };
}

function usualLinks(row: Row, path: string, parent?: Pick<Device, 'links'>): string[] {
  if (row.type === 'lvm') {
    const [group, volume] = basename(path).split(/(?<!-)-(?!-)/);
    return volume === undefined ? [] : [`/dev/${group}/${volume}`.replaceAll('--', '-')];
  }
  if (row.type === 'part') {
    const number = /\d+$/.exec(row.name)?.[0];
    return [
      ...(parent?.links ?? []).map((link) => `${link}-part${number}`),
      ...(row.partuuid ? [`/dev/disk/by-partuuid/${row.partuuid}`] : []),
      ...(row.partlabel ? [`/dev/disk/by-partlabel/${row.partlabel}`] : []),
    ];
  }
  const make = row.model && row.serial && `${row.model} ${row.serial}`.replaceAll(/\s+/g, '_');
  const scsiName = make && row.vendor && row.vendor !== 'ATA' && `${row.vendor.replaceAll(/\s+/g, '_')}_${make}`;
  const isScsi = basename(path).startsWith('sd');
  const namespace = /^nvme\d+n(\d+)$/.exec(basename(path))?.[1];
  const names = namespace
    ? [make && `nvme-${make}`, make && `nvme-${make}_${namespace}`, row.wwn && `nvme-${row.wwn}`]
    : [
        make && (row.tran === 'sata' || row.vendor === 'ATA') && `ata-${make}`,
        scsiName && row.tran === 'usb' && `usb-${scsiName}-0:0`,
        // A SCSI disk with no WWN is named by its vendor's own identifier, or else by its serial.
        ...['0', 'S'].map((kind) => scsiName && isScsi && row.tran !== 'usb' && !row.wwn && `scsi-${kind}${scsiName}`),
        row.wwn && `wwn-${row.wwn}`,
        row.wwn && `scsi-3${row.wwn.replace(/^0x/, '')}`,
        row.serial && basename(path).startsWith('vd') && `virtio-${row.serial}`,
        row.type === 'mpath' && `dm-name-${basename(path)}`,
      ];
  return [...new Set([...names, row['id-link']])].flatMap((name) => (name ? [`/dev/disk/by-id/${name}`] : []));
}
