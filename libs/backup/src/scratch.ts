import { mkdtemp, readdir, rm, statfs } from 'node:fs/promises';
import { freemem } from 'node:os';
import { join, resolve } from 'node:path';

// restic links a backup's earlier layers only if the new one is a file beside their stand-ins. That file is a volume's
// data in the clear, so it is kept in memory and never on a disk.

const sharedMemory = '/dev/shm';
const tmpfs = 0x01_02_19_94;
const prefix = 'spirula-backup-';

/** The volumes that are saved at once take their bytes from it, and give them back. */
export interface Scratch {
  folder: string;
  freeBytes: number;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** A run that is killed outright cannot remove its own folder. */
async function removeAbandoned(parent: string): Promise<void> {
  for (const name of await readdir(parent)) {
    const pid = new RegExp(`^${prefix}(\\d+)-`).exec(name)?.[1];
    if (pid !== undefined && !isRunning(Number(pid)))
      await rm(join(parent, name), { recursive: true, force: true }).catch(() => {});
  }
}

/** Runs `work` with a private folder in memory, which goes afterwards. */
export async function withScratch<T>(
  wanted: string | undefined,
  warn: (message: string) => void,
  work: (scratch: Scratch) => Promise<T>,
): Promise<T> {
  const parent = resolve(wanted ?? sharedMemory);
  const unusable = (cause: unknown): never => {
    throw new Error(`${parent} cannot be written to. Name a folder on a tmpfs with --scratch`, { cause });
  };
  const { type, bavail, bsize } = await statfs(parent).catch(unusable);
  if (type !== tmpfs && parent !== sharedMemory) {
    warn(`${parent} is not a tmpfs, and a volume's data must not lie on a disk. ${sharedMemory} is used instead.`);
    return withScratch(undefined, warn, work);
  }
  await removeAbandoned(parent);
  const folder = await mkdtemp(join(parent, `${prefix}${process.pid}-`)).catch(unusable);
  // What is in a tmpfs counts against a container's memory limit, of which restic needs most.
  const freeBytes = Math.min((bavail * bsize) / 2, freemem() / 2, (process.constrainedMemory() || Infinity) / 4);
  try {
    return await work({ folder, freeBytes: type === tmpfs ? freeBytes : 0 });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
