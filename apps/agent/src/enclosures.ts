import { readdirSync, realpathSync } from 'node:fs';
import { readdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

/** Returns a disk's slot as ENCLOSURE/SLOT, if the kernel's enclosure driver has linked the disk to a slot. */
export function slotOf(kernelName: string, sys = '/sys'): string | undefined {
  const device = join(sys, 'class/block', kernelName, 'device');
  try {
    const link = readdirSync(device).find((entry) => entry.startsWith('enclosure_device:'));
    const folder = link === undefined ? undefined : realpathSync(join(device, link));
    return folder && `${basename(dirname(folder))}/${basename(folder)}`;
  } catch {
    return undefined;
  }
}

/** Switches a slot's locate LED. Only a slot that the kernel lists is written to, whatever path `slot` holds. */
export async function setLed(slot: string, lit: boolean, sys = '/sys'): Promise<void> {
  const root = join(sys, 'class/enclosure');
  const [enclosure = '', ...rest] = slot.split('/');
  const listed = async (folder: string, name: string): Promise<boolean> =>
    (await readdir(folder).catch((): string[] => [])).includes(name);
  if (!(await listed(root, enclosure)) || !(await listed(join(root, enclosure), rest.join('/'))))
    throw new Error(`This node has no enclosure slot ${slot}`);
  await writeFile(join(root, slot, 'locate'), lit ? '1' : '0', { flag: 'r+' });
}
