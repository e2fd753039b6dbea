import { closeCrypt, diskNames, dropVolumes, mappings, mappingsOf } from './mappings.ts';
import { ownRecord } from './setup.ts';
import { Vault } from './vault.ts';

/** Closes a stopped OSD's mappings and confirms that they are gone. It writes to no disk. */
export async function main(): Promise<void> {
  const osd = ownRecord();
  const { id, uuid } = osd;
  // The OSD is destroyed next. Its old key must then be deleted from Vault and a new key stored, so this checks now
  // that Vault answers.
  if (osd.vaultKey !== undefined) await Vault.fromEnvironment().read(osd.vaultKey);
  const disks = diskNames(osd);
  await closeCrypt(osd, disks);
  await dropVolumes(uuid, ['block']);

  const [left] = Object.values(mappingsOf(await mappings(), osd, disks)).flat();
  if (left) throw new Error(`The mapping ${left.name} of osd.${id} is still open`);
  console.log(`osd.${id} has no open mapping`);
}
