import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cache, shortHash } from '../paths.ts';
import { step } from '../progress.ts';

/**
 * Returns the folder of a built part, building it if the cache has none for this recipe.
 * The folder gets its name only once it is whole, so an interrupted build is never used.
 */
export async function part(
  name: string,
  title: string,
  recipe: unknown,
  build: (folder: string) => Promise<void>,
): Promise<string> {
  const folder = join(cache, 'parts', `${name}-${shortHash(JSON.stringify(recipe))}`);
  if (existsSync(folder)) return folder;
  const scratch = `${folder}.partial`;
  await rm(scratch, { recursive: true, force: true });
  await mkdir(scratch, { recursive: true });
  await step(`Build ${title}`, () => build(scratch));
  await rename(scratch, folder);
  return folder;
}

/** Put before a command, this makes its mounts and children end with it, or with this process. */
export const contained = ['setpriv', '--pdeathsig', 'KILL', 'unshare', '-mpf', '--mount-proc', '--kill-child'] as const;
