import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Device } from '@spirula/api';
import { run } from '@spirula/runtime/exec';
import { cephVolume } from './ceph-volume.ts';
import { reprobe } from './devices.ts';
import { bluestoreLabels } from './label.ts';
import { physicalVolume, type Volume, volumeAt, volumes } from './lvm.ts';
import { closeCrypt } from './mappings.ts';
import { clearBehindLabel } from './prepare/empty.ts';
import { signaturesOn } from './prepare/free.ts';
import { physicalUuid } from './prepare/layout.ts';

const labelBytes = 4096;
/** This many bytes cover both copies of a LUKS2 header, and every key slot. */
export const luksHeaderBytes = 16 * 2 ** 20;

/**
 * Erases the data of the OSDs with these uuids from a device. Anything that carries another uuid, or no uuid, stays.
 * With `only`, no logical volume of a disk is erased but the one of that name.
 */
export async function erase(
  { path, type }: Pick<Device, 'path' | 'type'>,
  uuids: string[],
  only?: string,
): Promise<void> {
  if (uuids.length === 0) return;
  if (type === 'lvm') {
    const volume = await volumeAt(path);
    const uuid = volume.tags.get('ceph.osd_fsid');
    if (uuid !== undefined && uuids.includes(uuid)) await eraseVolume(volume, uuid, 'keep');
    return;
  }
  await eraseDisk(path, uuids, only);
  await reprobe(path);
}

async function eraseDisk(path: string, uuids: string[], only?: string): Promise<void> {
  const signatures = await signaturesOn(path);
  const member = signatures.find((signature) => signature.type === 'LVM2_member');
  if (member) return eraseVolumes(path, member.uuid?.replaceAll('-', ''), uuids, only);

  const luks = signatures.find((signature) => signature.type === 'crypto_LUKS')?.uuid;
  if (luks && uuids.includes(luks)) {
    await closeCrypt({ uuid: luks });
    return eraseLuks(path);
  }

  const labels = await bluestoreLabels(path);
  const onlyOurs =
    labels.every(({ uuid }) => uuids.includes(uuid)) && signatures.every(({ type }) => type === 'ceph_bluestore');
  if (onlyOurs) await eraseLabels(path, labels);
}

export async function zero(path: string, offset: number, length: number): Promise<void> {
  await using file = await open(path, 'r+');
  const { bytesWritten } = await file.write(Buffer.alloc(length), 0, length, offset);
  if (bytesWritten < length) throw new Error(`${path} took only ${bytesWritten} of ${length} bytes`);
  await file.sync();
}

// `eraseLabels` and `eraseLuks` both erase the bytes that identify the device last. If the Job is interrupted, a later
// Job can then still find out which OSD the device belongs to.

async function eraseLabels(path: string, labels: { offset: number }[]): Promise<void> {
  if (labels[0]?.offset === 0) await clearBehindLabel(path);
  for (const { offset } of labels.toReversed()) await zero(path, offset, labelBytes);
}

export async function eraseLuks(path: string): Promise<void> {
  const headers = 32 * 1024;
  await zero(path, headers, luksHeaderBytes - headers);
  await zero(path, 0, headers);
}

async function eraseVolume({ path, fullName }: Volume, uuid: string, then: 'keep' | 'remove'): Promise<void> {
  await closeCrypt({ uuid }, [basename(path)]);
  await run(['lvchange', '--activate', 'y', fullName]);
  if ((await signaturesOn(path)).some(({ type }) => type === 'crypto_LUKS')) await eraseLuks(path);
  // Before Squid, ceph-volume knows only the first BlueStore label, so all the copies are erased here.
  await eraseLabels(path, await bluestoreLabels(path));
  // A volume that stays must also lose ceph-volume's tags.
  await (then === 'keep' ? cephVolume(['lvm', 'zap', fullName]) : run(['lvremove', '--yes', fullName]));
}

async function eraseVolumes(path: string, physical: string | undefined, uuids: string[], only?: string): Promise<void> {
  const { vg_name: group } = await physicalVolume(path);
  let others = 0;
  let erased = false;
  for (const volume of group === '' ? [] : await volumes(group)) {
    // The volume names that ceph-volume chooses do not all contain the OSD's uuid, but the volumes' tags do.
    const tagged = /^osd-(block|data|db|wal)-/.test(volume.name) ? volume.tags.get('ceph.osd_fsid') : undefined;
    const isMeant = (only ?? volume.name) === volume.name;
    const uuid = (isMeant ? uuids : []).find(
      (one) => one === tagged || [`osd-block-${one}`, `osd-db-${one}`].includes(volume.name),
    );
    if (uuid === undefined) others++;
    else await eraseVolume(volume, uuid, 'remove');
    erased ||= uuid !== undefined;
  }
  // The volume group is named after the first OSD that was on it, which may have been removed long ago.
  const founder = /^ceph-(?:db-)?([0-9a-f-]{36})$/.exec(group)?.[1];
  const madeBySpirula = [...uuids, founder ?? []]
    .flat()
    .some((uuid) => [physicalUuid(uuid, 'block'), physicalUuid(uuid, 'db')].includes(physical ?? ''));
  const madeByCephVolume = erased && founder !== undefined;
  if (others > 0 || !(madeBySpirula || madeByCephVolume)) return;
  if (group !== '') await run(['vgremove', group]);
  await run(['pvremove', path]);
}
