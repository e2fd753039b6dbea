import { readdir, readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type OsdRecord, rookMappings } from '@spirula/api';
import { cephVolumeOf, disksOf } from '@spirula/disks';
import { run } from '@spirula/runtime/exec';

export interface Mapping {
  /** The kernel's name for the mapping, such as dm-3. */
  kernelName: string;
  name: string;
  crypt: boolean;
  /** The kernel names of the devices under the mapping. */
  below: string[];
}

type Owner = Pick<OsdRecord, 'uuid' | 'volumes' | 'claims'>;

/**
 * Lists the device-mapper mappings. It reads sysfs and not LVM's labels, so that it works when a disk is dead or gone.
 */
export async function mappings(): Promise<Mapping[]> {
  const names = (await readdir('/sys/block')).filter((name) => name.startsWith('dm-'));
  const read = async (kernelName: string): Promise<Mapping[]> => {
    const folder = `/sys/block/${kernelName}`;
    try {
      const name = (await readFile(`${folder}/dm/name`, 'utf8')).trim();
      const crypt = (await readFile(`${folder}/dm/uuid`, 'utf8')).startsWith('CRYPT-');
      return [{ kernelName, name, crypt, below: await readdir(`${folder}/slaves`) }];
    } catch (error) {
      // The mapping was removed while it was being read.
      if (['ENOENT', 'ENODEV', 'EINVAL'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
      throw error;
    }
  };
  return (await Promise.all(names.map(read))).flat();
}

/**
 * Returns the names of an OSD's recorded devices. They are needed because an OSD's logical volumes may have been made
 * by the user or by another tool, and then do not have the OSD's uuid in their names.
 */
export function diskNames(osd: OsdRecord): string[] {
  return disksOf(osd).map(({ path }) => basename(path));
}

/**
 * Returns an OSD's mappings, in the order in which they can be removed. `disks` names further mappings that the OSD
 * lies on. The mappings in `disks` are not closed themselves, since one of them may be the user's own dm-crypt device,
 * which Spirula could not open again. The claims of an adopted OSD may be open under Rook's names, and a plain
 * partition is open under its partition uuid.
 */
export function mappingsOf(
  all: Mapping[],
  { uuid, volumes = [], claims }: Owner,
  disks: string[] = [],
): { crypt: Mapping[]; block: Mapping[] } {
  const own = all.filter(
    ({ name }) => cephVolumeOf({ path: name })?.uuid === uuid || [...volumes, ...disks].includes(name),
  );
  const isAbove = ({ below }: Mapping): boolean => own.some(({ kernelName }) => below.includes(kernelName));
  const isOnClaim = ({ name }: Mapping): boolean =>
    name.startsWith(`spirula-${uuid}-`) || Object.values(rookMappings(claims)).includes(name);
  return {
    crypt: all.filter(
      (mapping) => mapping.crypt && (isAbove(mapping) || isOnClaim(mapping) || volumes.includes(mapping.name)),
    ),
    block: own.filter(({ name }) => cephVolumeOf({ path: name })?.role === 'block'),
  };
}

/**
 * Removes the mappings of an OSD's logical volumes. A mapping would outlive a pulled disk, and keep the disk's /dev
 * name taken.
 */
export async function dropVolumes(uuid: string, roles: string[]): Promise<void> {
  for (const { name } of await mappings()) {
    const volume = cephVolumeOf({ path: name });
    if (volume?.uuid === uuid && roles.includes(volume.role)) await run(['dmsetup', 'remove', '--retry', name]);
  }
}

export async function closeCrypt(osd: Owner, disks: string[] = []): Promise<void> {
  for (const { name } of mappingsOf(await mappings(), osd, disks).crypt) await run(['cryptsetup', 'close', name]);
}
