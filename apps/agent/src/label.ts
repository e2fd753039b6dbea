import { open } from 'node:fs/promises';
import type { Device, DiskRef } from '@spirula/api';
import { cephVolumeOf, type Inventory } from '@spirula/disks';
import { GiB } from '@spirula/storage-spec';

/** Since Squid, BlueStore keeps copies of its label at these offsets, and starts from any of them. */
const labelOffsets = [0, GiB, 10 * GiB, 100 * GiB, 1000 * GiB];

/** Returns the OSD uuid and the offset of each BlueStore label on a device. Throws if the device cannot be read. */
export async function bluestoreLabels(path: string): Promise<{ uuid: string; offset: number }[]> {
  await using file = await open(path, 'r');
  const labels = [];
  for (const offset of labelOffsets) {
    const { buffer } = await file.read(Buffer.alloc(60), 0, 60, offset);
    const uuid = /^bluestore block device\n([0-9a-f-]{36})\n/.exec(buffer.toString('latin1'))?.[1];
    if (uuid !== undefined) labels.push({ uuid, offset });
  }
  return labels;
}

/** In a label, the device's size comes after 60 bytes of text, six bytes of versions and length, and the uuid. */
const sizeOffset = 60 + 6 + 16;

/** Whether a device is at least a MiB larger than its label says, as a virtual disk is once it has been enlarged. */
export async function hasGrown(path: string): Promise<boolean> {
  await using file = await open(path, 'r');
  const { buffer } = await file.read(Buffer.alloc(sizeOffset + 8), 0, sizeOffset + 8, 0);
  if (!buffer.toString('latin1').startsWith('bluestore block device')) return false;
  const { bytesRead } = await file.read(Buffer.alloc(1), 0, 1, buffer.readBigUInt64LE(sizeOffset) + 2n ** 20n - 1n);
  return bytesRead > 0;
}

/** The volume of a database has its OSD's label too. */
const isNoDatabase = (device: Device): boolean => cephVolumeOf(device)?.role !== 'db';

/** Finds the device that has a raw OSD's label, whatever name and id the device has by now. */
export async function findLabelled(
  inventory: Inventory,
  uuid: string,
  recorded?: DiskRef,
): Promise<Device | undefined> {
  // The recorded disk is tried first, so that a normal start opens no other disk, and a clone is not preferred to it.
  const likely = recorded ? inventory.mayBe(recorded) : [];
  const rank = (device: Device): number =>
    likely.includes(device) ? 0 : device.signature === 'ceph_bluestore' ? 1 : 2;
  for (const device of inventory
    .openable()
    .filter(isNoDatabase)
    .toSorted((a, b) => rank(a) - rank(b))) {
    const [label] = await bluestoreLabels(device.path).catch(() => []);
    // The label of a partition that begins at 1 GiB lies where the whole disk would have a copy of its own label.
    if (label?.uuid === uuid && (label.offset === 0 || device.partitionTable === undefined)) return device;
  }
  return undefined;
}
