import { type Device, formatBytes, plural, type PrepareItem } from '@spirula/api';
import { run } from '@spirula/runtime/exec';
import { type PhysicalVolume, physicalVolume, volumeAt, volumes } from '../lvm.ts';
import { Refusal, requireFree, signaturesOn } from './free.ts';

// Spirula lays out the volumes and ceph-volume fills them. Every name is made from an OSD's uuid, so that whatever a
// killed Job leaves behind can be distinguished from anyone else's volumes.

export type Role = 'block' | 'db';

export function physicalUuid(uuid: string, role: Role): string {
  return (role === 'block' ? 'B' : 'D') + uuid.replaceAll('-', '').slice(1);
}

export async function requireFreeForData({ path, type }: Device): Promise<void> {
  await requireFree(path);
  if (type !== 'lvm') return;
  const owner = (await volumeAt(path)).tags.get('ceph.osd_fsid');
  if (owner !== undefined && owner !== 'null')
    throw new Refusal(`${path} is tagged as a volume of the Ceph OSD ${owner}`);
}

/**
 * Throws a Refusal unless the device is free, or holds only this Ceph cluster's databases. In the second case it
 * returns the name of the device's volume group.
 */
export async function requireFreeForDatabases(device: Device, fsid: string): Promise<string | undefined> {
  const [signature, second] = await signaturesOn(device.path);
  if (device.type === 'lvm' || signature?.type !== 'LVM2_member' || second) {
    await requireFreeForData(device);
    return undefined;
  }
  const { vg_name: group } = await physicalVolume(device.path);
  if (!group.startsWith('ceph'))
    throw new Refusal(`${device.path} is an LVM physical volume outside Ceph's volume groups`);
  const other = (await volumes(group)).find(
    ({ name, tags }) => !/^osd-(db|wal)-/.test(name) || (tags.get('ceph.cluster_fsid') ?? fsid) !== fsid,
  );
  if (other) throw new Refusal(`${device.path} holds ${other.fullName}, which is not a database of this Ceph cluster`);
  return group;
}

async function createGroup({ path }: Device, uuid: string, role: Role): Promise<string> {
  const group = role === 'block' ? `ceph-${uuid}` : `ceph-db-${uuid}`;
  // --force and --yes are left out, so that LVM makes one more check for signatures.
  await run(['pvcreate', '--norestorefile', '--uuid', physicalUuid(uuid, role), path]);
  await run(['vgcreate', '--physicalextentsize', '4m', group, path]);
  return group;
}

/**
 * The space that LVM may keep for itself beyond what the plan allows for, since it aligns its extents to the device.
 */
const alignmentBytes = 64 * 2 ** 20;

/**
 * Returns the number of extents for each of `count` new volumes. The plan knows only the device's size, so if LVM has
 * slightly fewer extents than the plan counted on, the volumes share the free extents evenly. They also share them
 * evenly if no size was planned.
 */
export function extentsFor(
  path: string,
  { pv_free: freeBytes, vg_extent_size: extentBytes }: PhysicalVolume,
  count: number,
  plannedBytes?: number,
): number {
  const most = Math.floor(freeBytes / extentBytes / count);
  const wanted = plannedBytes === undefined ? most : Math.ceil(plannedBytes / extentBytes);
  if (most > 0 && (wanted - most) * extentBytes <= Math.max(alignmentBytes, extentBytes)) return Math.min(wanted, most);
  const size = formatBytes(plannedBytes ?? extentBytes);
  throw new Error(
    `LVM has ${formatBytes(freeBytes)} free on ${path}, too little for ${plural(count, 'volume')} of ${size}`,
  );
}

export interface NewVolumes {
  /** The volumes' names, as GROUP/VOLUME, one for each of the PrepareItem's OSDs. */
  volumes: string[];
  /** The size of each volume. It is absent for a logical volume that the user made, which is taken whole. */
  bytes?: number;
}

async function createVolumes(
  group: string,
  { path }: Device,
  role: Role,
  uuids: string[],
  plannedBytes?: number,
): Promise<NewVolumes> {
  const physical = await physicalVolume(path);
  const extents = extentsFor(path, physical, uuids.length, plannedBytes);
  for (const uuid of uuids)
    await run(['lvcreate', '--yes', '--extents', String(extents), '--name', `osd-${role}-${uuid}`, group, path]);
  return { volumes: uuids.map((uuid) => `${group}/osd-${role}-${uuid}`), bytes: extents * physical.vg_extent_size };
}

/** Creates any data volumes that are needed, and returns ceph-volume's --data for each of the item's OSDs. */
export async function layOutData(device: Device, { mode, osds }: PrepareItem): Promise<string[]> {
  if (mode === 'raw') return [device.path];
  if (device.type === 'lvm') return [(await volumeAt(device.path)).fullName];
  const uuids = osds.map(({ uuid }) => uuid);
  const group = await createGroup(device, uuids[0] ?? '', 'block');
  return (await createVolumes(group, device, 'block', uuids)).volumes;
}

/** Creates any database volumes that are needed, and returns ceph-volume's --block.db for each of the item's OSDs. */
export async function layOutDatabases(
  device: Device,
  group: string | undefined,
  { osds, databaseBytes }: Pick<PrepareItem, 'osds' | 'databaseBytes'>,
  founder = osds[0]?.uuid ?? '',
): Promise<NewVolumes> {
  if (device.type === 'lvm') return { volumes: [(await volumeAt(device.path)).fullName] };
  const uuids = osds.map(({ uuid }) => uuid);
  return createVolumes(group ?? (await createGroup(device, founder, 'db')), device, 'db', uuids, databaseBytes);
}
