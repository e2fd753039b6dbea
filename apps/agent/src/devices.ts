import { readdirSync, readFileSync, statSync } from 'node:fs';
import { readdir, realpath, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Device } from '@spirula/api';
import { isVirtual, lsblkColumns, parseLsblk, type Udev } from '@spirula/disks';
import { messageOf } from '@spirula/runtime/errors';
import { run } from '@spirula/runtime/exec';
import { slotOf } from './enclosures.ts';

export const udevData = '/run/udev/data';

/**
 * Lists the block devices with lsblk. If udev finishes probing a disk while lsblk runs, the disk is listed without its
 * WWN, and so under another id. In that case lsblk is run again.
 */
async function listDevices(examined: Set<string>, knownIds: string[]): Promise<Device[]> {
  const before = examined.size;
  const output = await run(['lsblk', '--json', '--bytes', '--output', lsblkColumns], { timeoutMs: 30_000 });
  const udev: Udev = (number) => {
    const entry = udevEntry(number);
    if (entry.probedAt !== undefined) examined.add(`b${number}`);
    return entry;
  };
  const all = parseLsblk(JSON.parse(output || '{"blockdevices":[]}'), udev, knownIds);
  return examined.size === before ? all : listDevices(examined, knownIds);
}

/**
 * Lists the node's local block devices, from sysfs and udev's database. No device is opened. `knownIds` are the ids
 * that the node's disks have been given before.
 */
export async function scanDevices(knownIds: string[] = []): Promise<Device[]> {
  const all = await listDevices(new Set(await readdir(udevData).catch(() => [])), knownIds);
  const byName = new Map(all.map((device) => [device.name, device]));
  const isLocal = (device: Device | undefined): boolean =>
    device !== undefined && !isVirtual(device) && device.parents.every((name) => isLocal(byName.get(name)));
  return (
    all
      // Until udev has probed a disk, the disk has no serial and looks blank.
      .filter((device) => isLocal(device) && (device.probedAt !== undefined || device.name.startsWith('dm-')))
      // lsblk reports this container's mount points, not the node's. A mounted device has a signature anyway.
      .map((device) => ({
        ...device,
        mountpoint: undefined,
        slot: slotOf(device.name),
        transport: transportOf(device),
      }))
  );
}

/**
 * Returns a device's transport. lsblk does not distinguish a local NVMe drive from an NVMe volume that is served over
 * the network, so the transport is read from the controller in sysfs.
 */
export function transportOf({ name, transport }: Pick<Device, 'name' | 'transport'>, sys = '/sys'): string | undefined {
  if (!/^nvme\d+n\d+$/.test(name)) return transport;
  const device = `${sys}/class/block/${name}/device`;
  try {
    // Under the kernel's own multipathing, the device is a subsystem that lists its controllers.
    const entries = readdirSync(device);
    const controller = entries.includes('transport') ? '.' : entries.find((entry) => /^nvme\d+$/.test(entry));
    const bus = readFileSync(`${device}/${controller}/transport`, 'utf8').trim();
    return ['pcie', 'apple-nvme'].includes(bus) ? 'nvme' : `nvme-${bus}`;
  } catch {
    // An NVMe namespace outlives its controllers only while it waits for a fabric to come back.
    return 'nvme-fabrics';
  }
}

/**
 * Makes udev probe a device again. udev misses a write that happens while it is still probing after an earlier write.
 */
export async function reprobe(path: string): Promise<void> {
  try {
    await writeFile(`/sys/class/block/${basename(await realpath(path))}/uevent`, 'change');
  } catch (error) {
    console.error(`Could not have udev examine ${path} anew: ${messageOf(error)}`);
  }
}

function udevEntry(number: string): ReturnType<Udev> {
  const file = `${udevData}/b${number}`;
  try {
    const lines = readFileSync(file, 'utf8').split('\n');
    return {
      links: lines.filter((line) => line.startsWith('S:')).map((line) => `/dev/${line.slice(2)}`),
      initialized: lines.find((line) => line.startsWith('I:'))?.slice(2),
      probedAt: statSync(file).mtime.toISOString(),
    };
  } catch {
    return { links: [] };
  }
}
