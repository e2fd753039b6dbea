import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { agentPaths } from '@spirula/api';

/**
 * Writes a keyring with a key from the OSD's Secret, if the Secret has that key. The disk keeps the keys that the OSD
 * was made with, and Ceph accepts those keys only until they are rotated.
 */
export async function writeKeyring(field: 'osd' | 'lockbox', entity: string, keyring: string): Promise<void> {
  const file = `${agentPaths.cephxKeys}/${field}`;
  if (!existsSync(file)) return;
  await writeFile(keyring, `[${entity}]\nkey = ${await readFile(file, 'utf8')}\n`, { mode: 0o600 });
}
