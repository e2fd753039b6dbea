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

/** Returns an OSD's data disk, metadata device and WAL device, leaving out any that the OSD does not have. */
export const disksOf = ({ disk, metadataDisk, walDisk }: OsdRecord): DiskRef[] =>
  [disk ?? [], metadataDisk ?? [], walDisk ?? []].flat();

/** Returns the disk ids in a node's status, which the agent needs in order to give the disks the same ids again. */
export function knownIds({ inventory = [], osds = [], retired = [] }: OsdNodeStatus): string[] {
  return [...inventory, ...osds.flatMap(disksOf), ...retired].map(({ id }) => id);
}

/**
 * Returns a list for each disk, present or only recorded, that a name matches. The list starts with the disk. If the
 * disk is present, every device that lies on it follows.
 */
export function disksFitting({ inventory = [], osds = [], retired = [] }: OsdNodeStatus, name: string): DiskRef[][] {
  const devices = new Inventory(inventory);
  const hasIt = ({ id, serial }: DiskRef): boolean => name === id || name === serial;
  const wasAt = ({ path }: DiskRef): boolean => [name, `/dev/${name}`].includes(path);
  // A partition shows the serial of its disk, so a partition is matched only by its id.
  const identified = devices.devices.filter((device) => (device.type === 'part' ? name === device.id : hasIt(device)));
  const present = distinct([...devices.allNamed(name), ...identified].flatMap(({ id }) => devices.withId(id) ?? []));

  const gone = [
    ...osds.flatMap(disksOf).filter((disk) => hasIt(disk) || wasAt(disk)),
    // A retired disk's /dev name usually passes to its successor, and no message advises that name. So the name matches
    // the retired disk only if it matches no present disk.
    ...retired.filter((disk) => (hasIt(disk) || (wasAt(disk) && present.length === 0)) && !devices.mayBe(disk)[0]),
  ].filter(({ id }) => !devices.withId(id));
  return [
    ...present.map((device) => distinct([device, ...devices.descendantsOf(device)]).map(refOf)),
    ...distinct(gone).map((disk) => [refOf(disk)]),
  ];
}

const distinct = <T extends DiskRef>(disks: T[]): T[] => [...new Map(disks.map((disk) => [disk.id, disk])).values()];

/**
 * Returns the disk that a person means by a name, link, serial or id, followed by every device that lies on it. The
 * list is empty if the name matches no disk, or several.
 */
export function findDisk(status: OsdNodeStatus, name: string): DiskRef[] {
  const [only = [], second] = disksFitting(status, name);
  return second ? [] : only;
}

/** Returns a Refusal if a name matches several disks. The message lists each disk by a name that matches no other. */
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
 * Returns the NODE:DISK argument for a command that a message advises, quoted for a shell if necessary. The name
 * matches no other disk, and is never a kernel name, which may be another disk's by the time that the command is run.
 */
export function diskArgument(status: OsdNodeStatus, node: string, disk: DiskRef): string {
  const isIt = ({ id }: DiskRef): boolean => id === disk.id;
  const links = status.inventory?.find(isIt)?.links.filter((link) => link.startsWith('/dev/disk/by-id/')) ?? [];
  const names = [disk.serial ?? [], links].flat();
  const argument = `${node}:${names.find((name) => findDisk(status, name).some(isIt)) ?? disk.id}`;
  return /^[\w@%+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", String.raw`'\''`)}'`;
}

/** Returns the OSDs that have their data, database or WAL on any of these disks. */
export function osdsOn({ osds = [] }: OsdNodeStatus, disks: DiskRef[]): NodeOsd[] {
  return osds.filter((osd) => disksOf(osd).some((own) => disks.some(({ id }) => id === own.id)));
}

/**
 * Returns the devices that may be an OSD's disk although no device has the recorded id: they have a signature, and no
 * OSD's record accounts for them. The provisioner settles the question by having their labels read.
 */
export function unconfirmedDisks({ inventory = [], osds = [] }: OsdNodeStatus, disk: DiskRef): DiskRef[] {
  const accounted = new Set(osds.flatMap(disksOf).map(({ id }) => id));
  return new Inventory(inventory)
    .mayBe(disk)
    .filter(({ id, signature, offline }) => signature !== undefined && !offline && !accounted.has(id));
}
