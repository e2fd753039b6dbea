import { readFileSync, statSync } from 'node:fs';
import { readdir, realpath, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Device } from '@spirula/api';
import { isVirtual, lsblkColumns, parseLsblk } from '@spirula/disks';
import { messageOf } from '@spirula/runtime/errors';
import { run } from '@spirula/runtime/exec';
import { slotOf } from './enclosures.ts';

export const udevData = '/run/udev/data';

/** A disk that udev finishes with while lsblk runs is listed without its WWN, under another identity. It then runs again. */
async function listDevices(examined: Set<string>): Promise<Device[]> {
  const before = examined.size;
  const output = await run(['lsblk', '--json', '--bytes', '--output', lsblkColumns], { timeoutMs: 30_000 });
  const all = parseLsblk(JSON.parse(output || '{"blockdevices":[]}'), (number) => {
    const entry = udevEntry(number);
    if (entry.probedAt !== undefined) examined.add(`b${number}`);
    return entry;
  });
  return examined.size === before ? all : listDevices(examined);
}

/** The node's local block devices, from sysfs and udev's database. No device is opened. */
export async function scanDevices(): Promise<Device[]> {
  const all = await listDevices(new Set(await readdir(udevData).catch(() => [])));
  const byName = new Map(all.map((device) => [device.name, device]));
  const isLocal = (device: Device | undefined): boolean =>
    device !== undefined && !isVirtual(device) && device.parents.every((name) => isLocal(byName.get(name)));
  return (
    all
      // Until udev has looked at a disk, it has no serial and looks blank.
      .filter((device) => isLocal(device) && (device.probedAt !== undefined || device.name.startsWith('dm-')))
      // These would be this container's mounts, not the node's. A mounted device has a signature anyway.
      .map((device) => ({ ...device, mountpoint: undefined, slot: slotOf(device.name) }))
  );
}

/** Has udev examine a device anew. By itself, it misses a write that comes while it is examining the one before. */
export async function reprobe(path: string): Promise<void> {
  try {
    await writeFile(`/sys/class/block/${basename(await realpath(path))}/uevent`, 'change');
  } catch (error) {
    console.error(`Could not have udev examine ${path} anew: ${messageOf(error)}`);
  }
}

function udevEntry(number: string): { links: string[]; probedAt?: string } {
  const file = `${udevData}/b${number}`;
  try {
    const lines = readFileSync(file, 'utf8').split('\n');
    return {
      links: lines.filter((line) => line.startsWith('S:')).map((line) => `/dev/${line.slice(2)}`),
      probedAt: statSync(file).mtime.toISOString(),
    };
  } catch {
    return { links: [] };
  }
}
