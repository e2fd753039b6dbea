import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { agentPaths, luksKeyField, luksRotationFields } from '@spirula/api';
import { attempt, CommandError, run } from '@spirula/runtime/exec';
import { Vault } from './vault.ts';

// The LUKS keys of claims. Each is kept in a Secret, which the pod mounts, or in Vault.

export const newLuksKey = (): string => randomBytes(128).toString('base64');

/** The key is 128 random bytes. Stretching it would add nothing but seconds and a gigabyte of memory to each start. */
export const unstretched = ['--pbkdf', 'pbkdf2', '--pbkdf-force-iterations', '1000'];

/** Rook stores a key in a field that has the name of its secret. */
export async function keyInVault(vault: Vault, name: string): Promise<string> {
  const key = (await vault.read(name))?.[name];
  if (!key) throw new Error(`Vault has no key ${name}`);
  return key;
}

/**
 * The keys of which one opens this pod's claims. After a rotation that is the one in the rotation's Secret, because
 * the kubelet never refreshes the other, which is immutable.
 */
export async function claimKeys(vaultKey: string | undefined): Promise<string[]> {
  if (vaultKey !== undefined) return [await keyInVault(Vault.fromEnvironment(), vaultKey)];
  const rotated = [luksRotationFields.new, luksRotationFields.old].map(
    (field) => `${agentPaths.luksRotation}/${field}`,
  );
  const files = [`${agentPaths.luksKey}/${luksKeyField}`, ...rotated].filter((file) => existsSync(file));
  return [...new Set(files.map((file) => readFileSync(file, 'utf8')))];
}

/** Throws if cryptsetup cannot tell, as when the device cannot be read. */
export async function opens(device: string, key: string): Promise<boolean> {
  const result = await attempt(['cryptsetup', 'open', '--test-passphrase', '--key-file=-', device], { input: key });
  const wrongKey = 2;
  if (result.code !== 0 && result.code !== wrongKey) throw new CommandError('cryptsetup', result);
  return result.code === 0;
}

export async function keyThatOpens(device: string, keys: string[]): Promise<string | undefined> {
  for (const key of keys) if (await opens(device, key)) return key;
  return undefined;
}

/** Adds a key slot, unless the new key opens the device already. */
export async function addKey(device: string, oldKey: string, newKey: string): Promise<void> {
  if (await opens(device, newKey)) return;
  // Only one key can come on standard input. The other is handed over in memory, not on a disk.
  const folder = await mkdtemp('/dev/shm/luks-');
  try {
    await writeFile(`${folder}/key`, newKey, { mode: 0o600 });
    await run(['cryptsetup', 'luksAddKey', ...unstretched, '--key-file=-', device, `${folder}/key`], { input: oldKey });
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Removes every slot of the old key, but only from a device that the new one opens. Other slots are an admin's, and stay. */
export async function removeKey(device: string, oldKey: string, newKey: string): Promise<void> {
  if (oldKey === newKey || !(await opens(device, newKey))) throw new Error(`The new key does not open ${device}`);
  while (await opens(device, oldKey))
    await run(['cryptsetup', 'luksRemoveKey', '--key-file=-', device], { input: oldKey });
}
