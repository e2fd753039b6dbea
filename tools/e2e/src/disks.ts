import { join } from 'node:path';
import { diskFile, diskLink, plugDisk, runOnNode, share, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { newSerial } from './baseline.ts';

export interface TestDisk {
  serial: string;
  /** The disk's by-id link, which stays the same whatever its /dev name. */
  link: string;
}

export const shell = (node: string, script: string, ...args: string[]): Promise<string> =>
  runOnNode(node, ['sh', '-ec', script, 'sh', ...args]);

export async function plug(
  node: string,
  options: Parameters<typeof plugDisk>[2] = {},
  serial = newSerial(),
): Promise<TestDisk> {
  await plugDisk(node, serial, options);
  const link = diskLink(serial);
  await until(`${link} on ${node}`, () => shell(node, 'udevadm settle; test -e "$1"', link));
  return { serial, link };
}

/** Plugs a disk into a numbered bay. The lab's SCSI host gives no by-path links, so a udev rule does. */
export async function plugInBay(
  node: string,
  bay: number,
  options: Parameters<typeof plugDisk>[2] = {},
): Promise<TestDisk> {
  const serial = newSerial();
  await addRule(node, `bay-${bay}`, serial, `SYMLINK+="${bayLink(bay).slice('/dev/'.length)}"`);
  return plug(node, options, serial);
}

/** Makes udev miss every write to a disk, as it otherwise does only now and then. */
export async function hideWrites(node: string, { serial, link }: TestDisk): Promise<void> {
  await addRule(node, `unwatched-${serial}`, serial, 'OPTIONS:="nowatch"');
  await shell(node, 'udevadm trigger --settle "$1"', link);
}

async function addRule(node: string, name: string, serial: string, action: string): Promise<void> {
  const script = 'mkdir -p /run/udev/rules.d; echo "$1" > "/run/udev/rules.d/99-$2.rules"; udevadm control --reload';
  await shell(node, script, `ENV{DEVTYPE}=="disk", ENV{ID_SCSI_SERIAL}=="${serial}", ${action}`, name);
}

export const bayLink = (bay: number): string => `/dev/disk/by-path/lab-bay-${bay}`;

/** What is left of BlueStore labels, LUKS headers and LVM on a disk, read from every block of its backing file. */
export async function tracesOn(node: string, { serial, link }: TestDisk): Promise<string[]> {
  const signatures = await shell(node, 'sync; wipefs --noheadings --output TYPE "$1"', link);
  const magic = 'bluestore block device\\n[0-9a-f]{8}-|LUKS\\xba\\xbe|SKUL\\xba\\xbe';
  const script = `set -o pipefail; tar --sparse -cf - "$1" 2>/dev/null | { LC_ALL=C grep -aoPz "$2" || test $? = 1; }`;
  const found = await run(['bash', '-c', script, 'bash', join(share, diskFile(serial)), magic]);
  return [...signatures.split('\n'), ...found.split('\0')].filter(Boolean);
}

/** A checksum of every byte of a disk, taken from its backing file. tar skips the holes, and records where they are. */
export async function contentsOf(node: string, { serial }: TestDisk): Promise<string> {
  await runOnNode(node, ['sync']);
  const script = 'set -o pipefail; tar --sparse --format=gnu --mtime=@0 -cf - "$1" | sha256sum';
  return run(['bash', '-c', script, 'bash', join(share, diskFile(serial))]);
}

/** Makes a real BlueStore OSD of some other Ceph cluster on a device. */
export async function makeForeignOsd(
  node: string,
  device: string,
  id: number,
  uuid: string,
  fsid: string,
): Promise<void> {
  const script = `folder=$(mktemp -d); ln -s "$1" "$folder/block"; mkdir -p /run/ceph /var/log/ceph
    ceph-osd --conf /dev/null --no-mon-config --mkfs --osd-data "$folder" -i "$2" --osd-uuid "$3" --fsid "$4"; rm -r "$folder"`;
  await shell(node, script, device, String(id), uuid, fsid);
}

/** Makes another tool's OSD on LVM, named and tagged as ceph-volume does it. */
export async function makeForeignLvmOsd(
  node: string,
  device: string,
  id: number,
  uuid: string,
  fsid: string,
): Promise<void> {
  const tags = { osd_id: id, osd_fsid: uuid, cluster_fsid: fsid, cluster_name: 'ceph', type: 'block', encrypted: 0 };
  const flags = Object.entries(tags).flatMap(([key, value]) => ['--addtag', `ceph.${key}=${value}`]);
  await runOnNode(node, ['vgcreate', `ceph-${uuid}`, device]);
  await runOnNode(node, ['lvcreate', '--extents', '100%FREE', '--name', `osd-block-${uuid}`, ...flags, `ceph-${uuid}`]);
  await makeForeignOsd(node, `/dev/ceph-${uuid}/osd-block-${uuid}`, id, uuid, fsid);
}

/** Keeps an encrypted OSD's mapping open on its node, so that it cannot be closed until the returned function is called. */
export async function holdMapping(node: string, uuid: string): Promise<() => Promise<string>> {
  const holder = await shell(
    node,
    'sleep 600 < "/dev/$1" > /dev/null 2>&1 & echo $!',
    await cryptMappingOf(node, uuid),
  );
  return () => shell(node, 'kill "$1"', holder.trim());
}

/** The kernel's name, such as dm-3, for the dm-crypt mapping of an encrypted OSD. */
export async function cryptMappingOf(node: string, uuid: string): Promise<string> {
  const script = 'name=$(grep -l "osd--block--$1" /sys/block/*/dm/name); ls "${name%/dm/name}/holders"';
  return (await shell(node, script, uuid.replaceAll('-', '--'))).trim();
}
