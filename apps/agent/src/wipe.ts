import { readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { agentPaths, describeDisk, type Device, type DiskRef, type OsdRecord, WipeTask } from '@spirula/api';
import { claimDevice } from './claims.ts';
import { reprobe } from './devices.ts';
import { erase, eraseLuks } from './erase.ts';
import { hold } from './hold.ts';
import { bluestoreLabels } from './label.ts';
import { claimKeys, keyThatOpens } from './luks.ts';
import { closeCrypt, diskNames, dropVolumes } from './mappings.ts';
import { Refusal, signaturesOn } from './prepare/free.ts';
import { pendingRotation } from './rotate-key.ts';
import { ownRecord, setUpTools } from './setup.ts';
import { Vault } from './vault.ts';

/**
 * Removes what a destroyed OSD has left on its node. The termination message lists the disks that could not be wiped.
 */
export async function main(): Promise<void> {
  const osd = ownRecord();
  const { id, uuid } = osd;
  const task = WipeTask.parse(JSON.parse(process.env.SPIRULA_TASK ?? 'null'));
  await setUpTools();
  await closeCrypt(osd, diskNames(osd));

  const missed: string[] = [];
  for (const one of task.disks) missed.push(...(await wipeDisk(one, osd)));
  for (const role of task.claims) {
    const path = await claimDevice(role);
    await wipe({ path, type: 'disk' }, uuid);
    // A LUKS header that Rook wrote does not name the OSD. It is recognized by the fact that the OSD's key opens it.
    if (osd.encrypted && (await isLuks(path)) && (await keyThatOpens(path, await claimKeys(osd.vaultKey)))) {
      await eraseLuks(path);
      await reprobe(path);
    }
  }
  if (task.vaultKey !== undefined) {
    const vault = Vault.fromEnvironment();
    for (const name of [pendingRotation(task.vaultKey), task.vaultKey]) await vault.destroy(name);
  }
  await dropVolumes(uuid, ['block', 'db', 'wal']);
  const directory = `/var/lib/ceph/osd/ceph-${id}`;
  for (const name of await readdir(directory)) await rm(join(directory, name), { recursive: true });
  await writeFile(agentPaths.lastWords, missed.join('; '));
}

const isLuks = async (path: string): Promise<boolean> =>
  (await signaturesOn(path)).some(({ type }) => type === 'crypto_LUKS');

async function wipeDisk(disk: DiskRef, { uuid, volumes = [] }: OsdRecord): Promise<string[]> {
  await using held = new AsyncDisposableStack();
  try {
    const device = await hold(disk, held, uuid);
    await wipe(device, uuid);
    // The LUKS header on a plain partition does not name the OSD, but the OSD's LVM tags named the partition by its
    // partition uuid, which `volumes` has recorded.
    const isOwnPartition = volumes.some((name) => device.links.includes(`/dev/disk/by-partuuid/${name}`));
    if (isOwnPartition && (await isLuks(device.path))) {
      await eraseLuks(device.path);
      await reprobe(device.path);
    }
    console.log(`${describeDisk(disk)} holds nothing of ${uuid}`);
    return [];
  } catch (error) {
    if (error instanceof Refusal) return [error.message];
    throw error;
  }
}

async function wipe(device: Pick<Device, 'path' | 'type'>, uuid: string): Promise<void> {
  await erase(device, [uuid]);
  if ((await bluestoreLabels(device.path)).some((label) => label.uuid === uuid))
    throw new Refusal(`${device.path} also holds something that is not this OSD's`);
}
