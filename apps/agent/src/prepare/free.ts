import { constants } from 'node:fs';
import { open, readdir, realpath } from 'node:fs/promises';
import { basename } from 'node:path';
import { formatBytes } from '@spirula/api';
import { describeSignature } from '@spirula/disks';
import { messageOf } from '@spirula/runtime/errors';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';
import { bluestoreLabels } from '../label.ts';

/** Thrown when a disk is not provably free. Nothing has been written to the disk. */
export class Refusal extends Error {}

/**
 * A Refusal whose cause is not the data disk's content, so the cause can go away without a udev event for that disk.
 */
export class PassingRefusal extends Refusal {}

const Signatures = z.object({ signatures: z.array(z.object({ type: z.string(), uuid: z.string().nullable() })) });
export type Signature = z.infer<typeof Signatures>['signatures'][number];

/** Lists every signature that libblkid finds on the device itself, at any offset. Nothing is erased. */
export async function signaturesOn(path: string): Promise<Signature[]> {
  const output = await run(['wipefs', '--no-act', '--json', '--output', 'TYPE,UUID', path]);
  return output.trim() === '' ? [] : Signatures.parse(JSON.parse(output)).signatures;
}

/** Reads the device itself, whatever udev says, and throws a Refusal unless it is blank and unused. */
export async function requireFree(path: string): Promise<void> {
  const obstacle = await findObstacle(path).catch((error: unknown) => {
    const busy = (error as NodeJS.ErrnoException).code === 'EBUSY';
    throw new PassingRefusal(busy ? `${path} is in use` : `${path} cannot be read (${messageOf(error)})`);
  });
  if (obstacle !== undefined) throw new Refusal(`${path} ${obstacle}`);
}

async function findObstacle(path: string): Promise<string | undefined> {
  const name = basename(await realpath(path));
  const folder = await realpath(`/sys/class/block/${name}`);
  const [label] = await bluestoreLabels(path);
  if (label) {
    const where = label.offset === 0 ? 'its label' : `a copy of its label at ${formatBytes(label.offset)}`;
    return `holds the Ceph OSD ${label.uuid}, by ${where}; if that OSD is not needed, erase it with "ceph-volume lvm zap"`;
  }
  const [signature] = await signaturesOn(path);
  if (signature) return `holds ${describeSignature(signature.type)}`;

  const entries = await readdir(folder);
  if (entries.some((entry) => entry.startsWith(name))) return 'has partitions';
  if (entries.includes('partition')) {
    const disk = `/dev/${basename(await realpath(`${folder}/..`))}`;
    if ((await bluestoreLabels(disk)).some(({ offset }) => offset === 0))
      return `lies inside ${disk}, which holds a Ceph OSD`;
  }
  // The kernel refuses an exclusive open while anything has the device mounted, mapped or claimed.
  await (await open(path, constants.O_RDONLY | constants.O_EXCL)).close();
  return undefined;
}
