import type { Device } from '@spirula/api';

export interface Disk {
  serial: string;
  /** The kernel's, which a reboot or a swap can change. */
  name: string;
  /** The uuid in its BlueStore label. */
  label?: string;
  lvm?: boolean;
  /** The uuids of the OSDs that have their databases on it. */
  databases: string[];
  /** Someone's filesystem, which udev has not seen. */
  foreign?: boolean;
  offline?: boolean;
  /** It can be read, and every prepare on it fails. */
  faulty?: boolean;
  probedAt: string;
}

export interface Machine {
  name: string;
  up: boolean;
  boots: number;
  disks: Disk[];
  /** The uuids of the OSDs whose dm-crypt mappings are open. */
  mappings: Set<string>;
}

export const diskId = ({ serial }: Disk): string => `serial:${serial}`;

export const newDisk = (serial: string, name: string, more: Partial<Disk> = {}): Disk => ({
  serial,
  name,
  databases: [],
  probedAt: new Date().toISOString(),
  ...more,
});

/** What the agent reports. */
export function inventoryOf({ disks }: Machine): Device[] {
  return disks.flatMap((disk, bay): Device[] => {
    const { serial, name, label, lvm, databases, offline, probedAt } = disk;
    const signature = databases.length > 0 || (label && lvm) ? 'LVM2_member' : label && 'ceph_bluestore';
    const links = [`/dev/disk/by-id/sim-${serial}`, `/dev/disk/by-path/bay-${bay}`];
    const rotational = !name.startsWith('nvme');
    const own = {
      id: diskId(disk),
      path: `/dev/${name}`,
      serial,
      name,
      type: 'disk',
      parents: [],
      links,
      sizeBytes: 2 ** 40,
      rotational,
      signature,
      offline,
      probedAt,
    };
    const volumes = databases.map((uuid, index) => {
      const path = `/dev/mapper/ceph-osd--db--${uuid.replaceAll('-', '--')}`;
      return { id: path, path, name: `dm-${bay}${index}`, type: 'lvm', parents: [name], links: [], sizeBytes: 2 ** 32 };
    });
    return [own, ...volumes];
  });
}
