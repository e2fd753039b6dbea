import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { messageOf } from '@spirula/runtime/errors';
import { run } from '@spirula/runtime/exec';
import { KeyUnavailableError } from './cause.ts';
import { scanDevices } from './devices.ts';
import { keyInVault } from './luks.ts';
import { Vault } from './vault.ts';

type Storage = 'claims' | 'disks';

/** Lists the programs that the agent runs to prepare, start and wipe an OSD. */
export function neededPrograms(storage: Storage): string[] {
  const always = ['ceph-osd', 'ceph-bluestore-tool', 'python3', 'env', 'chown', 'wipefs', 'cryptsetup', 'dmsetup'];
  const lvm = ['lvs', 'lvchange', 'lvcreate', 'lvremove', 'pvs', 'pvcreate', 'pvremove', 'vgcreate', 'vgremove'];
  return storage === 'claims' ? always : [...always, 'lsblk', 'flock', 'losetup', ...lvm];
}

function isOnPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => {
    try {
      accessSync(join(folder, program), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** Throws unless this image has the tools for an OSD on claims, or on a node's own disks. It opens no device. */
export async function requireTools(storage: Storage): Promise<void> {
  const missing = neededPrograms(storage).filter((one) => !isOnPath(one));
  if (missing.length > 0) throw new Error(`The Ceph image has no ${missing.join(', ')}`);
  if (storage === 'claims') return;
  await scanDevices().catch((error: unknown) => {
    throw new Error(`The Ceph image cannot list disks, which takes util-linux 2.33 or later (${messageOf(error)})`);
  });
}

/** Checks that an OSD could start in this image on this node, before the running OSD is stopped to change its image. */
export async function main([storage, ...vaultKeys]: string[]): Promise<void> {
  await requireTools(storage === 'claims' ? 'claims' : 'disks');
  // A binary that was built for a newer CPU or kernel is on the PATH but fails to run, so these two are executed.
  await Promise.all([run(['ceph-osd', '--version']), run(['python3', '-c', 'import ceph_volume'])]);
  if (vaultKeys.length === 0) return;
  try {
    const vault = Vault.fromEnvironment();
    for (const name of vaultKeys) await keyInVault(vault, name);
  } catch (error) {
    throw new KeyUnavailableError(messageOf(error));
  }
}
