import type { DiskRef, NodeOsd, OsdNodeStatus } from '@spirula/api';
import { Inventory, refOf } from './inventory.ts';

/**
 * The disk that a person means by a name, link, serial or id, followed by everything that lies on it.
 * A disk that is gone is found in the records, but never by a /dev name that another disk has now.
 */
export function findDisk({ inventory = [], osds = [], retired = [] }: OsdNodeStatus, name: string): DiskRef[] {
  const devices = new Inventory(inventory);
  const isIt = ({ id, serial }: DiskRef): boolean => name === id || name === serial;
  const identified = devices.devices.find((device) => isIt(device) && device.type !== 'part');
  const present = devices.named(name) ?? (identified && devices.withId(identified.id));
  if (present) return [present, ...devices.descendantsOf(present)].map(refOf);

  const gone = [
    ...osds.flatMap(({ disk, metadataDisk }) => [disk ?? [], metadataDisk ?? []].flat()),
    ...retired,
  ].filter(({ id }) => !devices.withId(id));
  const found = gone.filter((disk) => isIt(disk) || [name, `/dev/${name}`].includes(disk.path));
  const distinct = [...new Map(found.map((disk) => [disk.id, refOf(disk)])).values()];
  return distinct.length === 1 || distinct.every(isIt) ? distinct : [];
}

/** The OSDs that have their data or their database on any of these. */
export function osdsOn({ osds = [] }: OsdNodeStatus, disks: DiskRef[]): NodeOsd[] {
  return osds.filter(({ disk, metadataDisk }) => disks.some(({ id }) => id === disk?.id || id === metadataDisk?.id));
}
