import {
  describeDisk,
  type Device,
  type DiskRef,
  identifyDisk,
  type OsdNodeStatus,
  type OsdRecord,
} from '@spirula/api';
import { disksFitting, osdsOn, unconfirmedDisks } from './find.ts';
import { retiredAs } from './history.ts';
import { Inventory } from './inventory.ts';

// A record keeps the /dev name that its disk had when the record was made. After a swap or a reboot that name can be
// another disk's, so every message that says where a disk is takes the name from the node's inventory instead.

/** Returns the present device of a recorded disk, if the node's inventory lists it. */
export function presentDevice({ inventory = [] }: OsdNodeStatus, disk: DiskRef): Device | undefined {
  return new Inventory(inventory).withId(disk.id);
}

/**
 * Whether a recorded disk is offline or no longer on its node. A logical volume never counts as gone, because the
 * inventory does not list it until an OSD has activated it.
 */
export function isGone(status: OsdNodeStatus, disk: DiskRef): boolean {
  return (
    status.inventory !== undefined &&
    !disk.path.startsWith('/dev/mapper/') &&
    !status.inventory.some(({ id, offline }) => id === disk.id && !offline) &&
    unconfirmedDisks(status, disk).length === 0
  );
}

/** Whether a disk's serial also matches another disk, present or recorded, so that a person could confuse the two. */
function sharesSerial(status: OsdNodeStatus, { id, serial }: DiskRef): boolean {
  return serial !== undefined && disksFitting(status, serial).some((one) => !one.some((disk) => disk.id === id));
}

/** Names a disk for a message that is stored: by its serial if no other disk shares that, or else by its id. */
export function nameDisk(status: OsdNodeStatus, disk: DiskRef): string {
  return sharesSerial(status, disk) ? `the disk ${disk.id}` : identifyDisk(disk);
}

/** Names a disk with its present path, for a message that is rewritten when the inventory changes. */
export function describePresentDisk(status: OsdNodeStatus, disk: DiskRef): string {
  const device = presentDevice(status, disk);
  if (!device) return nameDisk(status, disk);
  return sharesSerial(status, device) ? `${device.path} (id ${device.id})` : describeDisk(device);
}

export interface SwapAdvice {
  /**
   * Only `Pull` asks for a disk to be taken out. `Part` is a partition, logical volume or NVMe namespace, whose disk
   * may hold other data. `InUse` is a disk that is being prepared, is free to be prepared, or has an OSD that is not
   * destroyed. `Unconfirmed` is a disk whose id has changed, so that only its label can show whether it is the old
   * disk.
   */
  state: 'Pull' | 'Gone' | 'Part' | 'InUse' | 'Unconfirmed' | 'Unknown';
  /** The advice for the present moment. It may name a path, so it must be derived again when the inventory changes. */
  message: string;
  /** The same advice without a path, for an operation's steps and for Events, which are not rewritten. */
  lasting: string;
}

/** The disk that a replacement takes out. A rebuild takes out none. */
export function swappedDisk(osd: Pick<OsdRecord, 'disk' | 'metadataDisk'> & { fate?: string }): DiskRef | undefined {
  if (osd.fate === 'Rebuild') return undefined;
  return osd.fate === 'SwapMetadata' ? osd.metadataDisk : osd.disk;
}

/**
 * Says what a person should do about the old disk of a replacement. `destroyed` has the uuids of the OSDs that the
 * replacement has destroyed.
 */
export function swapAdvice(node: string, status: OsdNodeStatus, disk: DiskRef, destroyed: string[]): SwapAdvice {
  const say = (state: SwapAdvice['state'], text: (name: string) => string, slot?: string): SwapAdvice => ({
    state,
    message: text(describePresentDisk(status, disk) + (slot === undefined ? '' : ` in the slot ${slot}`)),
    lasting: text(nameDisk(status, disk)),
  });
  const swap = (name: string): string => `Swap ${name} on ${node} for a blank disk.`;
  const part = (name: string): string =>
    `Give ${node} a blank device in place of the partition or volume on ${name}. Its disk may hold other data.`;
  if (!status.inventory) return say('Unknown', swap);

  const device = presentDevice(status, disk);
  if (device) {
    const use = useOf(status, device, destroyed);
    if (use !== undefined) return say('InUse', (name) => `Leave ${name} in ${node}: ${use}.`);
    return isPartOfDisk(device, status.inventory) ? say('Part', part) : say('Pull', swap, device.slot);
  }
  // A logical volume is listed only while it is active.
  if (disk.serial === undefined && disk.path.startsWith('/dev/mapper/')) return say('Part', part);
  const places = unconfirmedDisks(status, disk);
  if (places.length === 0)
    return say('Gone', (name) => `Put a blank disk into ${node}. There is nothing to pull: ${name} has already gone.`);

  const uuid = osdsOn(status, [disk])[0]?.uuid ?? destroyed[0];
  const doubt = (names: string[]): string =>
    `Put a blank disk into ${node}. The old one may be ${names.join(' or ')}: pull that only if its label has the uuid ${uuid}.`;
  return {
    state: 'Unconfirmed',
    message: doubt(places.map((place) => describePresentDisk(status, place))),
    lasting: doubt(places.map((place) => nameDisk(status, place))),
  };
}

/**
 * Whether a device cannot be pulled by itself, because it lies on a disk or is one of several namespaces of an NVMe
 * drive.
 */
function isPartOfDisk({ name, type, parents }: Device, inventory: Device[]): boolean {
  const drive = /^nvme\d+n(?=\d+$)/.exec(name)?.[0];
  const isSibling = (other: Device): boolean =>
    drive !== undefined && other.type === 'disk' && other.name !== name && other.name.startsWith(drive);
  return type !== 'mpath' && (type !== 'disk' || parents.length > 0 || inventory.some(isSibling));
}

/**
 * Returns the reason why the device with the old disk's id must not be pulled, if there is a reason. A disk that has
 * the serial of its slot shares its id with its successor, and a wiped disk may be used again.
 */
function useOf(status: OsdNodeStatus, device: Device, destroyed: string[]): string | undefined {
  const { inventory = [], osds = [], prepare, retired = [] } = status;
  const isOnIt = ({ disk, metadataDisk, walDisk }: Pick<OsdRecord, 'disk' | 'metadataDisk' | 'walDisk'>): boolean =>
    [disk, metadataDisk, walDisk].some((one) => one?.id === device.id);

  // The last prepare stays in the node's status, and its OSDs may have been removed since.
  const isNew = ({ uuid, keptId }: { uuid: string; keptId?: number }): boolean =>
    !destroyed.includes(uuid) &&
    !osds.some((osd) => osd.uuid === uuid) &&
    (prepare?.finishedAt === undefined || osds.some(({ id }) => id === keptId));
  const isPreparing = prepare?.items.some(
    (item) => isOnIt(item) && ['Pending', 'Writing', 'Prepared'].includes(item.state) && item.osds.some(isNew),
  );
  if (isPreparing) return 'it is being prepared';

  const own = osds.filter(isOnIt);
  const alive = own.find(({ uuid, state }) => state !== 'Destroyed' && !destroyed.includes(uuid));
  if (alive) return `osd.${alive.id} uses it`;

  const devices = new Inventory(inventory);
  const record = retired.find(({ id }) => id === device.id);
  if (record && retiredAs(record, devices).length === 0) return 'it is a new disk with the serial of the old one';

  // A dead disk can read as blank too, but it is retired in the same write that records its OSD as destroyed. A
  // metadata device does not count as free: it is blank because the replacement has erased its databases.
  const isFree =
    own.length > 0 &&
    own.every(({ state, disk }) => state === 'Destroyed' && disk?.id === device.id) &&
    !record &&
    devices.obstacle(device) === undefined;
  return isFree ? 'it is blank, and is taken as the new disk if the spec selects it' : undefined;
}
