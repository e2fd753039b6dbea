import { basename } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { closeCrypt, mappings, mappingsOf } from './mappings.ts';
import { ownRecord } from './setup.ts';

/** Closes a stopped OSD's mappings and confirms that they are gone. It writes to no disk. */
export async function main(): Promise<void> {
  const { id, uuid, disk } = ownRecord();
  // The disk may itself be a logical volume of the user's, which has no uuid in its name.
  const volumes = disk ? [basename(disk.path)] : [];
  await closeCrypt(uuid, volumes);
  // The volume's own mapping would outlive a pulled disk, and keep its /dev name taken.
  for (const { name } of mappingsOf(await mappings(), uuid).block) await run(['dmsetup', 'remove', '--retry', name]);

  const [left] = Object.values(mappingsOf(await mappings(), uuid, volumes)).flat();
  if (left) throw new Error(`The mapping ${left.name} of osd.${id} is still open`);
  console.log(`osd.${id} has no open mapping`);
}
