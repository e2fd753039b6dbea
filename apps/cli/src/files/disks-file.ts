import type { Device, Finding } from '@spirula/api';
import { parseLsblk } from '@spirula/disks';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';
import { UsageError } from '../errors.ts';
import { readText } from './text.ts';

const command = 'lsblk --json --output-all';

export interface DisksFile {
  node: string;
  devices: Device[];
  warnings: Finding[];
}

/** Reads one NODE=FILE argument. */
export async function readDisksFile(argument: string): Promise<DisksFile> {
  const [, node, file] = /^([^=]+)=(.+)$/s.exec(argument) ?? [];
  if (node === undefined || file === undefined) throw new UsageError(`--disks ${argument} is not NODE=FILE.`);
  const text = await readText(file);
  try {
    const devices = parseLsblk(JSON.parse(text));
    const lacking = ['size', 'fstype', 'pttype'].filter(
      (column) => devices.length > 0 && !text.includes(`"${column}"`),
    );
    const message = `${file} has no ${lacking.join(' or ')} column, so a disk may look usable when it is not. Use "${command}".`;
    return { node, devices, warnings: lacking.length > 0 ? [{ path: `--disks ${node}`, message }] : [] };
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const cause = issue ? `${z.core.toDotPath(issue.path) || 'its top'}: ${issue.message}` : messageOf(error);
    throw new UsageError(`${file} is not the output of "${command}" (${cause}).`);
  }
}
