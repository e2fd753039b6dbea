import { basename } from 'node:path';
import { type Device, formatBytes, type OsdRecord, plural } from '@spirula/api';
import { GiB, MiB } from '@spirula/storage-spec';
import { cephVolumeOf, type Inventory } from './inventory.ts';

const extentBytes = 4 * MiB;
const minimumDatabaseBytes = GiB;

/** A data disk that wants databases on a metadata device. */
export interface Tenant {
  device: Device;
  count: number;
  databaseSizeMB?: number;
}

/**
 * The size of each of a data disk's databases, or the reason why the disk gets no database. The size is absent if the
 * database takes a whole logical volume, or if the device's size is unknown.
 */
export type Share = { databaseBytes?: number } | { lacking: string };

export interface MetadataFacts {
  inventory: Inventory;
  /** The OSDs that already have their database on the device. */
  residents: OsdRecord[];
  /** The uuids of failed attempts, whose volumes are removed before anything new is made. */
  leftovers: ReadonlySet<string>;
  /** The number of databases to leave room for, although their data disks may not have arrived yet. */
  expected?: number;
}

/**
 * Returns the reason why a device cannot take databases, if there is a reason. A disk that already holds Ceph's
 * databases can take more.
 */
export function metadataObstacle(device: Device, { inventory, residents }: MetadataFacts): string | undefined {
  if (device.type === 'lvm' && residents[0]) return `it already holds the database of osd.${residents[0].id}`;
  if (device.signature !== 'LVM2_member' || device.type === 'lvm')
    return inventory.obstacle(device, minimumDatabaseBytes);
  const other = inventory.childrenOf(device).find((child) => (cephVolumeOf(child)?.role ?? 'block') === 'block');
  return inventory.unfit(device) ?? (other && `it holds ${other.path}, which is not a Ceph database`);
}

/** Divides a metadata device's free space among data disks, which are served in the order given. */
export function share(device: Device, tenants: Tenant[], facts: MetadataFacts): Map<Tenant, Share> {
  if (device.type === 'lvm') {
    const alone = tenants.find(({ count }) => count === 1);
    const lacking = `the logical volume ${device.path} can hold the database of only one OSD`;
    return new Map(tenants.map((tenant): [Tenant, Share] => [tenant, tenant === alone ? {} : { lacking }]));
  }
  const stated = ({ databaseSizeMB }: Tenant): number | undefined =>
    databaseSizeMB === undefined ? undefined : Math.ceil((databaseSizeMB * MiB) / extentBytes) * extentBytes;
  if (device.sizeBytes === undefined)
    return new Map(tenants.map((tenant) => [tenant, { databaseBytes: stated(tenant) }]));

  const existing = databaseSizes(device, facts);
  // LVM keeps at least 1 MiB for itself. Where it keeps more, the prepare Job fits the last database to what is left.
  let free = Math.max(0, wholeExtents(device.sizeBytes - MiB) - sum(existing));
  const unsized = sum(tenants.filter((tenant) => stated(tenant) === undefined).map(({ count }) => count));
  const spare = free - sum(tenants.map((tenant) => (stated(tenant) ?? 0) * tenant.count));
  // A disk that is added later gets the size of the smallest existing database. The first disks share the device
  // evenly.
  const usual = Math.max(
    existing.length > 0 ? Math.min(...existing) : wholeExtents(spare / Math.max(unsized, facts.expected ?? 0)),
    minimumDatabaseBytes,
  );

  return new Map(
    tenants.map((tenant): [Tenant, Share] => {
      const databaseBytes = stated(tenant) ?? usual;
      const needed = databaseBytes * tenant.count;
      if (needed > free) {
        const wanted = `${plural(tenant.count, 'database')} of ${formatBytes(databaseBytes)}`;
        const lacking = `its metadata device ${device.path} has ${formatBytes(free)} free, which is ${formatBytes(needed - free)} too little for ${wanted}`;
        return [tenant, { lacking }];
      }
      free -= needed;
      return [tenant, { databaseBytes }];
    }),
  );
}

/**
 * Returns the sizes of the databases on a device, from the active volumes and from the OSD records, which also cover
 * inactive volumes.
 */
function databaseSizes(device: Device, { inventory, residents, leftovers }: MetadataFacts): number[] {
  const sizes = new Map(residents.map(({ uuid, databaseBytes }) => [`db/${uuid}`, databaseBytes ?? 0]));
  for (const child of inventory.childrenOf(device)) {
    const volume = cephVolumeOf(child);
    // The volume of an adopted OSD may be named after a uuid of its own.
    const owner = residents.find(({ volumes }) => volumes?.includes(basename(child.path)))?.uuid ?? volume?.uuid;
    if (volume && !leftovers.has(volume.uuid)) sizes.set(`${volume.role}/${owner}`, child.sizeBytes ?? 0);
  }
  return [...sizes.values()];
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const wholeExtents = (bytes: number): number => Math.floor(bytes / extentBytes) * extentBytes;
