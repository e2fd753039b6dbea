import { basename } from 'node:path';
import type { Device } from '@spirula/api';
import { run } from '@spirula/runtime/exec';
import { cephVolume } from '../ceph-volume.ts';
import { bluestoreLabels } from '../label.ts';
import { physicalVolume, type Volume, volumeAt, volumes } from '../lvm.ts';
import { closeCrypt } from '../mappings.ts';
import { signaturesOn } from './free.ts';
import { physicalUuid } from './layout.ts';

/** Removes from a device what prepares of these uuids wrote. Anything that carries another uuid, or none, stays. */
export async function undo({ path, type }: Pick<Device, 'path' | 'type'>, uuids: string[]): Promise<void> {
  if (uuids.length === 0) return;
  if (type === 'lvm') {
    const volume = await volumeAt(path);
    const uuid = volume.tags.get('ceph.osd_fsid');
    if (uuid !== undefined && uuids.includes(uuid)) await zapVolume(volume, uuid);
    return;
  }

  const signatures = await signaturesOn(path);
  const member = signatures.find((signature) => signature.type === 'LVM2_member');
  if (member) return undoVolumes(path, member.uuid?.replaceAll('-', ''), uuids);

  const luks = signatures.find((signature) => signature.type === 'crypto_LUKS')?.uuid;
  if (luks && uuids.includes(luks)) {
    await closeCrypt(luks);
    await run(['wipefs', '--all', '--types', 'crypto_LUKS', path]);
    return;
  }

  const labels = await bluestoreLabels(path);
  const onlyOurs =
    labels.every(({ uuid }) => uuids.includes(uuid)) && signatures.every(({ type }) => type === 'ceph_bluestore');
  if (labels.length > 0 && onlyOurs) await zapLabels(path, labels);
}

/** The first copy goes last: while it is there, a later Job still recognises the disk. */
async function zapLabels(path: string, labels: { offset: number }[]): Promise<void> {
  for (const { offset } of labels.toReversed()) {
    await run([
      'dd',
      'if=/dev/zero',
      `of=${path}`,
      'bs=4096',
      'count=1',
      `seek=${offset / 4096}`,
      'conv=fsync,notrunc',
    ]);
  }
}

async function zapVolume({ path, fullName }: Volume, uuid: string): Promise<void> {
  await closeCrypt(uuid, [basename(path)]);
  await run(['lvchange', '--activate', 'y', fullName]);
  await cephVolume(['lvm', 'zap', fullName]);
}

async function undoVolumes(path: string, physical: string | undefined, uuids: string[]): Promise<void> {
  const { vg_name: group } = await physicalVolume(path);
  let others = 0;
  for (const volume of group === '' ? [] : await volumes(group)) {
    const uuid = uuids.find((candidate) => [`osd-block-${candidate}`, `osd-db-${candidate}`].includes(volume.name));
    if (uuid === undefined) {
      others++;
      continue;
    }
    await zapVolume(volume, uuid);
    await run(['lvremove', '--yes', volume.fullName]);
  }
  const madeByThem = uuids.some((uuid) =>
    [physicalUuid(uuid, 'block'), physicalUuid(uuid, 'db')].includes(physical ?? ''),
  );
  if (others > 0 || !madeByThem) return;
  if (group !== '') await run(['vgremove', group]);
  await run(['pvremove', path]);
}
