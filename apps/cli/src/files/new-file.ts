import { open, rm } from 'node:fs/promises';
import { messageOf } from '@spirula/runtime';
import { UsageError } from '../errors.ts';

/**
 * Creates a file that only its owner can read. The function never replaces an existing file, and never leaves a partly
 * written file behind.
 */
export async function writeNewFile(path: string, bytes: Uint8Array): Promise<void> {
  const file = await open(path, 'wx', 0o600).catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(
      error.code === 'EEXIST'
        ? `${path} exists, and may hold what is nowhere else. Choose another name with -f.`
        : `${path} cannot be made. Name a new file with -f: ${messageOf(error)}`,
    );
  });
  try {
    await file.writeFile(bytes);
    await file.sync();
  } catch (cause) {
    await rm(path, { force: true });
    throw new Error(`${path} could not be written, and was removed. Make room, or name another place with -f`, {
      cause,
    });
  } finally {
    await file.close();
  }
}
