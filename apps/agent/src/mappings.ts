import { readdir, readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type OsdRecord, rookMappings } from '@spirula/api';
import { cephVolumeOf, disksOf } from '@spirula/disks';
import { run } from '@spirula/runtime/exec';

export interface Mapping {
  /** Such as dm-3. */
  kernelName: string;
  name: string;
  crypt: boolean;
  /** The kernel names of the devices under it. */
  below: string[];
}

type Owner = Pick<OsdRecord, 'uuid' | 'volumes' | 'claims'>;

/** Read from sysfs and not from LVM's labels, so that it works when the disk is dead or gone. */
export async function mappings(): Promise<Mapping[]> {
  const names = (await readdir('/sys/block')).filter((name) => name.startsWith('dm-'));
  const read = async (kernelName: string): Promise<Mapping[]> => {
    const folder = `/sys/block/${kernelName}`;
    try {
      const name = (await readFile(`${folder}/dm/name`, 'utf8')).trim();
      const crypt = (await readFile(`${folder}/dm/uuid`, 'utf8')).startsWith('CRYPT-');
      return [{ kernelName, name, crypt, below: await readdir(`${folder}/slaves`) }];
    } catch (error) {
      // It was removed while it was being read.
      if (['ENOENT', 'ENODEV', 'EINVAL'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
      throw error;
    }
  };
  return (await Promise.all(names.map(read))).flat();
}

/** An OSD's volumes may be the user's, or another tool's, and not have its uuid in their names. */
export function diskNames(osd: OsdRecord): string[] {
  return disksOf(osd).map(({ path }) => basename(path));
}

/**
 * An OSD's mappings, in the order in which they can be removed. `disks` names further ones that it lies on. They are
 * not closed themselves, since one may be a dm-crypt device of the user's, which Spirula could not open again.
 * The claims of an adopted OSD may be open under Rook's names, and a plain partition is open under its uuid.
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

/** A volume's mapping would outlive a pulled disk, and keep its /dev name taken. */
export async function dropVolumes(uuid: string, roles: string[]): Promise<void> {
  for (const { name } of await mappings()) {
    const volume = cephVolumeOf({ path: name });
    if (volume?.uuid === uuid && roles.includes(volume.role)) await run(['dmsetup', 'remove', '--retry', name]);
  }
}

export async function closeCrypt(osd: Owner, disks: string[] = []): Promise<void> {
  for (const { name } of mappingsOf(await mappings(), osd, disks).crypt) await run(['cryptsetup', 'close', name]);
}
