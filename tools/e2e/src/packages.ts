import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { repository, state } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';

export const packageSources = ['tarball', 'git'] as const;
const folder = join(state, 'packages');

export const commandFrom = (source: string): string => join(folder, source, 'node_modules/.bin/spirula');

/** Installs the command outside the checkout, both ways. The git URL gives the last commit. It needs the host's network. */
export async function installPackages(): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder);
  await run(['npm', 'pack', '--pack-destination', folder], { cwd: repository });
  const [tarball = ''] = await readdir(folder);
  const specs = { tarball: join(folder, tarball), git: `git+file://${repository}` };
  for (const source of packageSources)
    await run(['npm', 'install', '--no-audit', '--prefix', join(folder, source), specs[source]], { cwd: folder });
}

/** The commit of the last release, from which users upgrade. */
const release = '365c1b7';
export const releasedCheckout = join(state, 'released');

/** Unpacks the last release from the repository's history, and installs its packages. It needs the host's network. */
export async function installRelease(): Promise<void> {
  const archive = `${releasedCheckout}.tar`;
  await rm(releasedCheckout, { recursive: true, force: true });
  await mkdir(releasedCheckout);
  await run(['git', 'archive', '--output', archive, release], { cwd: repository }).catch((cause: unknown) => {
    throw new Error(`This clone lacks the commit ${release}. Run "git fetch --unshallow"`, { cause });
  });
  await run(['tar', '-xf', archive, '-C', releasedCheckout]);
  await run(['npm', 'ci', '--ignore-scripts', '--omit=dev', '--no-audit'], { cwd: releasedCheckout });
}
