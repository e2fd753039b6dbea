import type { Device, PrepareItem } from '@spirula/api';
import { run } from '@spirula/runtime/exec';
import { physicalVolume, volumeAt, volumes } from '../lvm.ts';
import { Refusal, requireFree, signaturesOn } from './free.ts';

// Spirula lays out the volumes and ceph-volume fills them. Every name is made from an OSD's uuid,
// so that whatever a killed Job leaves behind can be told from anyone else's.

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

/** Returns the volume group that is on it already, if it is one of this Ceph cluster's groups of databases. */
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
  // No --force and no --yes: LVM then makes one more check for signatures.
  await run(['pvcreate', '--norestorefile', '--uuid', physicalUuid(uuid, role), path]);
  await run(['vgcreate', '--physicalextentsize', '4m', group, path]);
  return group;
}

async function createVolumes(
  group: string,
  { path }: Device,
  role: Role,
  uuids: string[],
  size: string[],
): Promise<string[]> {
  for (const uuid of uuids) await run(['lvcreate', '--yes', ...size, '--name', `osd-${role}-${uuid}`, group, path]);
  return uuids.map((uuid) => `${group}/osd-${role}-${uuid}`);
}

/** What to pass as --data, for each of the item's OSDs. */
export async function layOutData(device: Device, { mode, osds }: PrepareItem): Promise<string[]> {
  if (mode === 'raw') return [device.path];
  if (device.type === 'lvm') return [(await volumeAt(device.path)).fullName];
  const uuids = osds.map(({ uuid }) => uuid);
  const group = await createGroup(device, uuids[0] ?? '', 'block');
  const extents =
    uuids.length === 1 ? '100%FREE' : Math.floor((await physicalVolume(device.path)).vg_free_count / uuids.length);
  return createVolumes(group, device, 'block', uuids, ['--extents', String(extents)]);
}

/** What to pass as --block.db, for each of the item's OSDs. */
export async function layOutDatabases(
  device: Device,
  group: string | undefined,
  { osds, databaseBytes }: PrepareItem,
): Promise<string[]> {
  if (device.type === 'lvm') return [(await volumeAt(device.path)).fullName];
  const uuids = osds.map(({ uuid }) => uuid);
  return createVolumes(group ?? (await createGroup(device, uuids[0] ?? '', 'db')), device, 'db', uuids, [
    '--size',
    `${databaseBytes}b`,
  ]);
}
