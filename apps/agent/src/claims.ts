import { existsSync } from 'node:fs';
import { readFile, realpath, stat, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { agentPaths, type ClaimRole, claimRoles, StringMap } from '@spirula/api';
import { run } from '@spirula/runtime/exec';
import { keyThatOpens } from './luks.ts';
import { mappings } from './mappings.ts';

// A privileged container is given the node's devices instead of its PVCs' devices. So an unprivileged container writes
// each PVC's device number to a file, and the privileged container finds the node's device by that number.
const noteOf = (role: ClaimRole): string => `${agentPaths.copy}/${role}.device`;

export async function noteClaimDevices(): Promise<void> {
  for (const role of claimRoles) {
    const file = `${agentPaths.claims}/${role}`;
    if (existsSync(file)) await writeFile(noteOf(role), deviceNumber((await stat(file, { bigint: true })).rdev));
  }
}

/** Decodes a device number, as glibc packs it, into major:minor. */
export function deviceNumber(rdev: bigint): string {
  const major = ((rdev >> 8n) & 0xfffn) | ((rdev >> 32n) & 0xfffff000n);
  const minor = (rdev & 0xffn) | ((rdev >> 12n) & 0xffffff00n);
  return `${major}:${minor}`;
}

export async function claimDevice(role: ClaimRole): Promise<string> {
  return `/dev/${basename(await realpath(`/sys/dev/block/${await readFile(noteOf(role), 'utf8')}`))}`;
}

/**
 * Opens a claim's LUKS volume, or takes over and resizes the mapping that an earlier pod left. Taking a mapping over
 * needs no key, so such an OSD restarts even while Vault is sealed.
 */
export async function openClaim(
  device: string,
  uuid: string,
  role: ClaimRole,
  keys: () => Promise<string[]>,
): Promise<string> {
  // An OSD that is being adopted or released must give its mappings the names that Rook will look for.
  const name = StringMap.parse(JSON.parse(process.env.SPIRULA_MAPPINGS ?? '{}'))[role] ?? `spirula-${uuid}-${role}`;
  const all = await mappings();
  const open = all.find((mapping) => mapping.name === name);
  if (open?.below.includes(basename(device))) {
    await run(['cryptsetup', 'resize', name]);
  } else {
    const key = await keyThatOpens(device, await keys());
    if (key === undefined) throw new Error(`The stored LUKS key does not open the ${role} claim`);
    if (open) await run(['dmsetup', 'remove', '--force', name]);
    // The device may still be mapped under the other operator's name (Rook's or Spirula's). Closing that mapping fails
    // while any process has it open.
    const other = all.find(({ crypt, below }) => crypt && below.includes(basename(device)));
    if (other) await run(['cryptsetup', 'close', other.name]);
    await run(['cryptsetup', 'open', '--disable-keyring', '--allow-discards', '--key-file=-', device, name], {
      input: key,
    });
  }
  return `/dev/mapper/${name}`;
}
