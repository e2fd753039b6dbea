import { open } from 'node:fs/promises';
import { identifyDisk, type Device, type DiskRef } from '@spirula/api';
import { cephVolumeOf, Inventory } from '@spirula/disks';
import { messageOf } from '@spirula/runtime/errors';
import { scanDevices } from './devices.ts';
import { findLabelled } from './label.ts';
import { PassingRefusal } from './prepare/free.ts';

/**
 * Finds a disk by its id and keeps it open, because the kernel does not give an open disk's name to another disk. A
 * caller that touches only what belongs to one OSD passes that OSD's `uuid`. The disk is then found even if its id has
 * changed.
 */
export async function hold(disk: DiskRef, held: AsyncDisposableStack, uuid?: string): Promise<Device> {
  const find = async (): Promise<Device> => {
    const inventory = new Inventory(await scanDevices([disk.id]));
    const device = inventory.withId(disk.id) ?? (uuid === undefined ? undefined : await trace(inventory, disk, uuid));
    const obstacle = device ? inventory.unfit(device) : 'it is no longer there';
    if (!device || obstacle !== undefined)
      throw new PassingRefusal(`${identifyDisk(disk)} cannot be used: ${obstacle}`);
    return device;
  };
  const { path } = await find();
  held.use(
    await open(path, 'r').catch((error: unknown) => {
      throw new PassingRefusal(`${path} cannot be opened (${messageOf(error)})`);
    }),
  );
  const device = await find();
  if (device.path !== path)
    throw new PassingRefusal(`${identifyDisk(disk)} changed its name while it was being checked`);
  return device;
}

async function trace(inventory: Inventory, disk: DiskRef, uuid: string): Promise<Device | undefined> {
  const candidates = inventory.mayBe(disk);
  if (candidates.length === 0) return undefined;
  const hasVolume = (device: Device): boolean =>
    inventory.childrenOf(device).some((child) => cephVolumeOf(child)?.uuid === uuid);
  const labelled = await findLabelled(inventory, uuid, disk);
  // The label of an OSD on LVM is on its logical volume, but the caller wants the disk under that volume.
  if (labelled && labelled.type !== 'lvm') return labelled;
  return candidates.find(hasVolume) ?? (candidates.length === 1 ? candidates[0] : undefined);
}
