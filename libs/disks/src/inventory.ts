import { basename } from 'node:path';
import { type Device, type DiskRef, formatBytes } from '@spirula/api';
import { byKernelName } from './lsblk.ts';
import { GiB } from './quantity.ts';

/** ceph-volume's own minimum. */
export const minimumDataBytes = 5 * GiB;

/** Devices that are served over the network or from memory. Opening one can hang while Ceph is unwell. */
export const isVirtual = ({ name }: Pick<Device, 'name'>): boolean => /^(rbd|nbd|drbd|zram|ram|loop)\d/.test(name);

export const refOf = ({ id, path, serial }: DiskRef): DiskRef => ({ id, path, serial });

/** ceph-volume names an OSD's volumes after its uuid, and so does Spirula. */
export function cephVolumeOf({ path }: Pick<Device, 'path'>): { role: string; uuid: string } | undefined {
  const [, role, uuid] = /-osd--(block|db|wal)--(.+)$/.exec(path) ?? [];
  return role === undefined || uuid === undefined ? undefined : { role, uuid: uuid.replaceAll('--', '-') };
}

/** The block devices of one node, and how they lie on each other. */
export class Inventory {
  readonly devices: Device[];
  readonly #byName: Map<string, Device>;
  readonly #byId: Map<string, Device[]>;
  readonly #children = new Map<string, Device[]>();

  constructor(devices: Device[]) {
    this.devices = devices.toSorted((a, b) => byKernelName(a.name, b.name));
    this.#byName = new Map(this.devices.map((device) => [device.name, device]));
    this.#byId = Map.groupBy(this.devices, (device) => device.id);
    for (const device of this.devices) {
      for (const parent of device.parents) this.#children.set(parent, [...(this.#children.get(parent) ?? []), device]);
    }
  }

  childrenOf({ name }: Device): Device[] {
    return this.#children.get(name) ?? [];
  }

  descendantsOf(device: Device): Device[] {
    return this.childrenOf(device).flatMap((child) => [child, ...this.descendantsOf(child)]);
  }

  parentsOf({ parents }: Device): Device[] {
    return parents.flatMap((name) => this.#byName.get(name) ?? []);
  }

  /** A multipath map shares its identity with its paths, and stands for them. */
  withId(id: string): Device | undefined {
    const devices = this.#byId.get(id) ?? [];
    return devices.find(({ type }) => type === 'mpath') ?? devices[0];
  }

  /** Finds a device as a spec names it: by kernel name, path or udev link, with or without /dev. */
  named(name: string): Device | undefined {
    const path = name.startsWith('/') ? name : `/dev/${name}`;
    // udev gives a multipath disk's links to its paths too.
    const matches = this.devices.filter(
      (device) =>
        [device.path, `/dev/${device.name}`, ...device.links].includes(path) || basename(device.path) === name,
    );
    const [first] = matches;
    const viaLink = first !== undefined && first.path !== path && first.type !== 'mpath';
    return (viaLink ? this.#mapOver(first) : undefined) ?? first;
  }

  /** Why a device cannot be written, by udev's view. Undefined means that it looks free. */
  obstacle(device: Device, minimumBytes = minimumDataBytes): string | undefined {
    return this.unfit(device) ?? this.#contents(device) ?? tooSmall(device, minimumBytes);
  }

  /** The obstacles that remain even if the device is wiped. */
  unfit(device: Device): string | undefined {
    if (isVirtual(device)) return 'it is not a local disk';
    if (!['disk', 'part', 'lvm', 'mpath'].includes(device.type))
      return `Spirula does not use devices of type ${device.type}`;
    const map = this.#mapOver(device);
    if (map || device.signature === 'mpath_member')
      return `it is one path of the multipath disk ${map?.path ?? 'that is not assembled'}`;
    const twin = this.#byId.get(device.id)?.find((other) => other !== device && !this.#mapOver(other));
    if (twin) return `${twin.path} has the same identity, so they may be one disk; set up multipath`;
    if (device.offline) return 'it is offline';
    if (device.readOnly) return 'it is read-only';
    return device.type === 'part' ? this.#partitionObstacle(device) : undefined;
  }

  #mapOver(device: Device): Device | undefined {
    return this.childrenOf(device).find(({ type }) => type === 'mpath');
  }

  /** The kernel can see a partition table in a BlueStore disk's data, and then shows partitions that do not exist. */
  #partitionObstacle(partition: Device): string | undefined {
    for (const disk of this.parentsOf(partition)) {
      const used = disk.signature ?? disk.mountpoint ?? this.childrenOf(disk).find(({ type }) => type !== 'part');
      if (used || disk.partitionTable === 'atari' || this.unfit(disk))
        return `it lies inside ${disk.path}, which is in use or unusable`;
    }
    return undefined;
  }

  #contents(device: Device): string | undefined {
    const children = this.childrenOf(device);
    if (device.mountpoint) return `it is mounted at ${device.mountpoint}`;
    // udev sees no signature on a volume that a container activated. People also name blank volumes osd-db-1.
    const namedAfterOsd = cephVolumeOf(device)?.uuid.length === 36;
    if (device.signature === 'ceph_bluestore' || namedAfterOsd || children.some(cephVolumeOf)) {
      return 'it holds a Ceph OSD that this OsdCluster does not run';
    }
    if (device.signature) return `it holds ${describeSignature(device.signature)}`;
    if (device.partitionTable) return `it has a ${device.partitionTable} partition table`;
    if (device.type !== 'part' && children.some(({ type }) => type === 'part')) return 'it has partitions';
    return children[0] && `it is in use by ${children[0].path}`;
  }
}

function tooSmall({ type, sizeBytes }: Device, minimumBytes: number): string | undefined {
  // Only its size tells a blank partition from a boot or extended one.
  if (sizeBytes === undefined && type === 'part') return 'it is a partition of unknown size';
  if (sizeBytes === undefined || sizeBytes >= minimumBytes) return undefined;
  return `it has ${formatBytes(sizeBytes)}, and the least is ${formatBytes(minimumBytes)}`;
}

const signatures: Record<string, string> = {
  LVM2_member: 'an LVM physical volume',
  crypto_LUKS: 'a LUKS volume',
  linux_raid_member: 'part of a RAID array',
  zfs_member: 'part of a ZFS pool',
  ceph_bluestore: 'a Ceph OSD',
  swap: 'swap space',
  gpt: 'a gpt partition table',
  PMBR: 'a gpt partition table',
  dos: 'a dos partition table',
};

export function describeSignature(type: string): string {
  return signatures[type] ?? `a filesystem (${type})`;
}
