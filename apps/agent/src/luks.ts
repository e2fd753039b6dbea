import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { agentPaths, luksKeyField, luksRotationFields } from '@spirula/api';
import { attempt, CommandError, run } from '@spirula/runtime/exec';
import { Vault } from './vault.ts';

// This file handles the LUKS keys of PVCs. Each key is kept either in a Secret, which the pod mounts, or in Vault.

export const newLuksKey = (): string => randomBytes(128).toString('base64');

/** The key is 128 random bytes. Stretching it would add nothing but seconds and a gigabyte of memory to each start. */
export const unstretched = ['--pbkdf', 'pbkdf2', '--pbkdf-force-iterations', '1000'];

/** Reads a LUKS key from Vault. Rook stores the key in a field that has the same name as the Vault secret. */
export async function keyInVault(vault: Vault, name: string): Promise<string> {
  const key = (await vault.read(name))?.[name];
  if (!key) throw new Error(`Vault has no key ${name}`);
  return key;
}

/**
 * Returns the candidate keys, one of which opens this pod's claims. After a rotation the right key is in the rotation's
 * Secret, because the claim's own Secret is immutable and the kubelet never refreshes it.
 */
export async function claimKeys(vaultKey: string | undefined): Promise<string[]> {
  if (vaultKey !== undefined) return [await keyInVault(Vault.fromEnvironment(), vaultKey)];
  const rotated = [luksRotationFields.new, luksRotationFields.old].map(
    (field) => `${agentPaths.luksRotation}/${field}`,
  );
  const files = [`${agentPaths.luksKey}/${luksKeyField}`, ...rotated].filter((file) => existsSync(file));
  return [...new Set(files.map((file) => readFileSync(file, 'utf8')))];
}

/** Returns whether the key opens the device. Throws if cryptsetup cannot check, as when the device is unreadable. */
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
  // Only one key can be passed on standard input. The new key is passed in a file in /dev/shm, so it reaches no disk.
  const folder = await mkdtemp('/dev/shm/luks-');
  try {
    await writeFile(`${folder}/key`, newKey, { mode: 0o600 });
    await run(['cryptsetup', 'luksAddKey', ...unstretched, '--key-file=-', device, `${folder}/key`], { input: oldKey });
  } finally {
    await rm(folder, { recursive: true });
  }
}

/**
 * Removes every key slot of the old key, but only from a device that the new key opens. Any other key slots belong to
 * an admin, and are kept.
 */
export async function removeKey(device: string, oldKey: string, newKey: string): Promise<void> {
  if (oldKey === newKey || !(await opens(device, newKey))) throw new Error(`The new key does not open ${device}`);
  while (await opens(device, oldKey))
    await run(['cryptsetup', 'luksRemoveKey', '--key-file=-', device], { input: oldKey });
}
