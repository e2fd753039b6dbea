import { basename } from 'node:path';
import { type Device, type DiskRef, formatBytes } from '@spirula/api';
import { GiB } from '@spirula/storage-spec';
import { mayHaveHad } from './identity.ts';
import { byKernelName, type ListedDevice } from './lsblk.ts';

/** The smallest size of a data device, which is ceph-volume's own minimum. */
export const minimumDataBytes = 5 * GiB;

/**
 * Whether a device is served over the network or from memory. Opening such a device can hang while Ceph is unhealthy.
 */
export const isVirtual = ({ name }: Pick<Device, 'name'>): boolean => /^(rbd|nbd|drbd|zram|ram|loop)\d/.test(name);

export const refOf = ({ id, path, serial, sizeBytes }: DiskRef): DiskRef => ({ id, path, serial, sizeBytes });

/**
 * Reads an OSD's uuid and the volume's role from a logical volume's name. ceph-volume names an OSD's volumes after its
 * uuid, and so does Spirula.
 */
export function cephVolumeOf({ path }: Pick<Device, 'path'>): { role: string; uuid: string } | undefined {
  const [, role, uuid] = /-osd--(block|db|wal)--(.+)$/.exec(path) ?? [];
  return role === undefined || uuid === undefined ? undefined : { role, uuid: uuid.replaceAll('--', '-') };
}

/** The block devices of one node, and how they lie on each other. */
export class Inventory {
  readonly devices: Device[];
  /** Whether the devices were read from a file of lsblk's output, which does not show all of udev's links. */
  readonly linksGuessed: boolean;
  readonly #byName: Map<string, Device>;
  readonly #byId: Map<string, Device[]>;
  readonly #children = new Map<string, Device[]>();

  constructor(devices: ListedDevice[]) {
    this.linksGuessed = devices.some(({ linksGuessed }) => linksGuessed);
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

  /**
   * The device that is certain to be the disk with this id. A multipath map and its partitions stand for their paths.
   */
  withId(id: string): Device | undefined {
    const devices = this.#byId.get(id) ?? [];
    const whole = devices.filter((device) => !this.#isPath(device));
    return whole.find(({ offline }) => !offline) ?? whole[0] ?? devices[0];
  }

  /**
   * Returns the devices that may be a recorded disk. Such a match is reason enough to leave a device alone, or to read
   * its label, but never to act on it.
   */
  mayBe({ id }: Pick<DiskRef, 'id'>): Device[] {
    const certain = this.withId(id);
    return certain ? [certain] : this.devices.filter((one) => mayHaveHad(one, id) && this.withId(one.id) === one);
  }

  /**
   * Returns every disk that a name in a spec matches. The name is a kernel name, path or udev link, with or without
   * /dev.
   */
  allNamed(name: string): Device[] {
    const path = name.startsWith('/') ? name : `/dev/${name}`;
    const direct = this.devices.filter(
      (device) => [device.path, `/dev/${device.name}`].includes(path) || basename(device.path) === name,
    );
    // udev lists a link under every device that claims it: each path of a multipath disk, and each disk with that
    // serial.
    const linked = this.devices.filter(({ links }) => links.includes(path)).flatMap(({ id }) => this.withId(id) ?? []);
    return [...new Set(direct.length > 0 ? direct : linked)];
  }

  /** Returns the one disk that a name matches, or undefined if the name matches no disk or several. */
  named(name: string): Device | undefined {
    const [only, second] = this.allNamed(name);
    return second ? undefined : only;
  }

  /** The devices on which an OSD's label may be looked for. */
  openable(): Device[] {
    return this.devices.filter((device) => this.#unopenable(device) === undefined && !this.#isPath(device));
  }

  /** Returns the reason why a device cannot be written, going by udev. Undefined means that the device looks free. */
  obstacle(device: Device, minimumBytes = minimumDataBytes): string | undefined {
    return this.unfit(device) ?? this.#contents(device) ?? tooSmall(device, minimumBytes);
  }

  /** Returns a reason not to use the device that would remain even if the device were wiped. */
  unfit(device: Device): string | undefined {
    const unopenable = this.#unopenable(device);
    if (unopenable !== undefined) return unopenable;
    if (device.zoned === 'host-managed') return 'it is a host-managed zoned disk, which refuses random writes';
    const inside = device.type === 'part' ? this.#partitionObstacle(device) : undefined;
    const path = this.#byId.get(device.id)?.find((other) => other !== device && !this.#isPath(other));
    return inside ?? (path && `${path.path} is another path to the same disk; set up multipath`);
  }

  #unopenable(device: Device): string | undefined {
    if (isVirtual(device)) return 'it is not a local disk';
    // The dm-crypt mapping of an encrypted OSD is reached through the OSD's volume, and is no disk in its own right.
    if (device.type === 'crypt' && this.parentsOf(device).some(cephVolumeOf))
      return 'it is the dm-crypt mapping of an OSD';
    if (!['disk', 'part', 'lvm', 'mpath', 'crypt', 'raid1', 'raid10'].includes(device.type))
      return `Spirula does not use devices of type ${device.type}`;
    const map = this.#mapOver(device);
    if (map || device.signature === 'mpath_member')
      return `it is one path of the multipath disk ${map?.path ?? 'that is not assembled'}`;
    if (device.offline) return 'it is offline';
    return device.readOnly ? 'it is read-only' : undefined;
  }

  /** Whether a device is one path of a multipath map, or a partition as seen through such a path. */
  #isPath(device: Device): boolean {
    const disks = device.type === 'part' ? this.parentsOf(device) : [device];
    return disks.some((disk) => this.#mapOver(disk));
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
    // udev sees no signature on a volume that a container activated, so the volume's name counts too. The name must
    // hold a whole uuid, because people also give blank volumes names such as osd-db-1.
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
  // Only the size distinguishes a blank partition from a boot partition or an extended partition.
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
