import {
  describeDisk,
  type DiskRef,
  type NodeOsd,
  osdNames,
  type OsdNodeStatus,
  type OsdRecord,
  type Refusal,
} from '@spirula/api';
import { Inventory, refOf } from './inventory.ts';

/** An OSD's data disk, its metadata device and its WAL device, as far as it has them. */
export const disksOf = ({ disk, metadataDisk, walDisk }: OsdRecord): DiskRef[] =>
  [disk ?? [], metadataDisk ?? [], walDisk ?? []].flat();

/** The ids that a node's status holds, which the agent needs in order to give the same ones again. */
export function knownIds({ inventory = [], osds = [], retired = [] }: OsdNodeStatus): string[] {
  return [...inventory, ...osds.flatMap(disksOf), ...retired].map(({ id }) => id);
}

/** Each disk, present or recorded, that a name fits. One that is present is followed by everything that lies on it. */
export function disksFitting({ inventory = [], osds = [], retired = [] }: OsdNodeStatus, name: string): DiskRef[][] {
  const devices = new Inventory(inventory);
  const hasIt = ({ id, serial }: DiskRef): boolean => name === id || name === serial;
  const wasAt = ({ path }: DiskRef): boolean => [name, `/dev/${name}`].includes(path);
  // A partition shows the serial of its disk.
  const identified = devices.devices.filter((device) => (device.type === 'part' ? name === device.id : hasIt(device)));
  const present = distinct([...devices.allNamed(name), ...identified].flatMap(({ id }) => devices.withId(id) ?? []));

  const gone = [
    ...osds.flatMap(disksOf).filter((disk) => hasIt(disk) || wasAt(disk)),
    // A retired disk's /dev name usually passes to its successor, and nobody is told to use it again.
    ...retired.filter((disk) => (hasIt(disk) || (wasAt(disk) && present.length === 0)) && !devices.mayBe(disk)[0]),
  ].filter(({ id }) => !devices.withId(id));
  return [
    ...present.map((device) => distinct([device, ...devices.descendantsOf(device)]).map(refOf)),
    ...distinct(gone).map((disk) => [refOf(disk)]),
  ];
}

const distinct = <T extends DiskRef>(disks: T[]): T[] => [...new Map(disks.map((disk) => [disk.id, disk])).values()];

/**
 * The disk that a person means by a name, link, serial or id, followed by everything that lies on it.
 * It is empty if the name fits no disk, or several.
 */
export function findDisk(status: OsdNodeStatus, name: string): DiskRef[] {
  const [only = [], second] = disksFitting(status, name);
  return second ? [] : only;
}

/** The refusal of a name that fits several disks. It lists them, each with a name that fits no other. */
export function ambiguityOf(status: OsdNodeStatus, node: string, name: string): Refusal | undefined {
  const fitting = disksFitting(status, name);
  if (fitting.length < 2) return undefined;
  const listed = fitting.flatMap(([disk, ...above]) => {
    if (!disk) return [];
    const ids = osdsOn(status, [disk, ...above]).map(({ id }) => id);
    const place = status.inventory?.some(({ id }) => id === disk.id) ? describeDisk(disk) : `gone, was ${disk.path}`;
    return `${diskArgument(status, node, disk)} (${place}; ${ids.length > 0 ? osdNames(ids) : 'no OSD'})`;
  });
  const message = `${name} fits ${fitting.length} disks of ${node}. Name one of them: ${listed.join(', ')}.`;
  return { reason: 'AmbiguousDisk', message };
}

/**
 * NODE:DISK for a command that a message advises, quoted for a shell if it must be. The name fits no other disk, and
 * is never a kernel name, which may be another disk's by the time that the command is run.
 */
export function diskArgument(status: OsdNodeStatus, node: string, disk: DiskRef): string {
  const isIt = ({ id }: DiskRef): boolean => id === disk.id;
  const links = status.inventory?.find(isIt)?.links.filter((link) => link.startsWith('/dev/disk/by-id/')) ?? [];
  const names = [disk.serial ?? [], links].flat();
  const argument = `${node}:${names.find((name) => findDisk(status, name).some(isIt)) ?? disk.id}`;
  return /^[\w@%+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", String.raw`'\''`)}'`;
}

/** The OSDs that have their data or their database on any of these. */
export function osdsOn({ osds = [] }: OsdNodeStatus, disks: DiskRef[]): NodeOsd[] {
  return osds.filter((osd) => disksOf(osd).some((own) => disks.some(({ id }) => id === own.id)));
}

/**
 * The devices that may be an OSD's disk although none has the recorded id: they hold something, and no OSD's record
 * accounts for them. The provisioner settles this by having their labels read.
 */
export function unconfirmedDisks({ inventory = [], osds = [] }: OsdNodeStatus, disk: DiskRef): DiskRef[] {
  const accounted = new Set(osds.flatMap(disksOf).map(({ id }) => id));
  return new Inventory(inventory)
    .mayBe(disk)
    .filter(({ id, signature, offline }) => signature !== undefined && !offline && !accounted.has(id));
}
