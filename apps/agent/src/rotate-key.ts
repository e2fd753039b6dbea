import { readFile } from 'node:fs/promises';
import { agentPaths, claimRoles, digestOf, luksRotationFields } from '@spirula/api';
import { claimDevice } from './claims.ts';
import { addKey, keyInVault, newLuksKey, removeKey } from './luks.ts';
import { ownRecord } from './setup.ts';
import { Vault } from './vault.ts';

/**
 * Changes the LUKS key of an OSD's claims while the OSD runs. Both keys are stored before a header is touched, so this
 * may be killed at any point and run again.
 */
export async function main([digest]: string[]): Promise<void> {
  const { claims, vaultKey } = ownRecord();
  const devices = await Promise.all(claimRoles.filter((role) => claims?.[role]).map(claimDevice));
  await (vaultKey === undefined
    ? rotateFromSecret(devices, digest)
    : rotateInVault(Vault.fromEnvironment(), vaultKey, devices));
}

/**
 * Rotates a key that is kept in a Secret. The provisioner has stored both keys, and passes the digest of the new key.
 * The provisioner replaces the claim's Secret afterwards.
 */
async function rotateFromSecret(devices: string[], digest: string | undefined): Promise<void> {
  const read = (field: string): Promise<string> => readFile(`${agentPaths.luksRotation}/${field}`, 'utf8');
  const newKey = await read(luksRotationFields.new);
  if (digestOf(newKey) !== digest) throw new Error("The kubelet has an outdated copy of the rotation's Secret");
  const oldKey = await read(luksRotationFields.old);
  for (const device of devices) await addKey(device, oldKey, newKey);
  for (const device of devices) await removeKey(device, oldKey, newKey);
}

/** The secret in Vault that has both keys while a rotation is under way. */
export const pendingRotation = (vaultKey: string): string => `${vaultKey}-rotation`;

/**
 * Rotates a key that is kept in Vault. After every step, the OSD's own secret holds a key that opens every device, so
 * Rook could start the OSD too.
 */
export async function rotateInVault(vault: Vault, name: string, devices: string[]): Promise<void> {
  const current = await keyInVault(vault, name);
  const earlier = await vault.read(pendingRotation(name));
  const [earlierOld, earlierNew] = [earlier?.[luksRotationFields.old], earlier?.[luksRotationFields.new]];
  // An unfinished rotation is ignored if something else has changed the key since.
  const resumes = earlierOld !== undefined && earlierNew !== undefined && [earlierOld, earlierNew].includes(current);
  const [oldKey, newKey] = resumes ? [earlierOld, earlierNew] : [current, newLuksKey()];
  if (!resumes)
    await vault.write(pendingRotation(name), { [luksRotationFields.old]: oldKey, [luksRotationFields.new]: newKey });
  for (const device of devices) await addKey(device, oldKey, newKey);
  if (current !== newKey) await vault.write(name, { [name]: newKey });
  for (const device of devices) await removeKey(device, oldKey, newKey);
  await vault.destroy(pendingRotation(name));
}
