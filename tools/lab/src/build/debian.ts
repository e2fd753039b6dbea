import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { contained, part } from './part.ts';

/** The first suite whose User-Mode Linux has the seccomp mode, without which guests are too slow. */
export const suite = 'forky';

/** The Debian suite that has Ceph 18, from which the lab upgrades. */
export const reefSuite = 'trixie';

export interface Bootstrapper {
  tools: string;
  mirror: string;
}

/** Unpacks mmdebstrap and Debian's keys into the cache. The host's own packages and lists stay as they are. */
export async function bootstrapper(): Promise<Bootstrapper> {
  const packages = ['mmdebstrap', 'debian-archive-keyring'];
  const tools = await part('bootstrap', 'the bootstrap tools', packages, (folder) => unpack(packages, folder));
  return { tools: join(tools, 'tree'), mirror: process.env.SPIRULA_DEBIAN_MIRROR ?? (await hostMirror(tools)) };
}

/** Unpacks packages of the host's release into `tree` in a folder, without what they depend on. */
export async function unpack(packages: string[], folder: string): Promise<void> {
  await mkdir(join(folder, 'lists/partial'), { recursive: true });
  const apt = ['apt-get', '-o', `Dir::State::lists=${folder}/lists`, '-o', `Dir::Cache=${folder}/lists`] as const;
  await run([...apt, 'update']);
  await run([...apt, 'download', ...packages], { cwd: folder });
  for (const file of await readdir(folder)) {
    if (file.endsWith('.deb')) await run(['dpkg-deb', '-x', file, 'tree'], { cwd: folder });
  }
}

async function hostMirror(tools: string): Promise<string> {
  const lists = `Dir::State::lists=${tools}/lists`;
  const uris = await run(['apt-get', '-o', lists, 'indextargets', '--format', '$(REPO_URI)', 'Label: Debian']);
  return uris.split('\n')[0] || 'http://deb.debian.org/debian';
}

/** Makes a Debian system in `target`: a folder, or an archive if the name ends in .tar. `script` runs in it at the end. */
export async function bootstrap(
  { tools, mirror }: Bootstrapper,
  packages: string[],
  target: string,
  { from = suite, script }: { from?: string; script?: string } = {},
): Promise<void> {
  await run([
    ...contained,
    'perl',
    join(tools, 'usr/bin/mmdebstrap'),
    '--mode=root',
    '--variant=minbase',
    `--keyring=${tools}/usr/share/keyrings/debian-archive-keyring.gpg`,
    // A mirror's Release file can be past its date. Its signature is still checked.
    '--aptopt=Acquire::Check-Valid-Until "false"',
    '--aptopt=Acquire::Retries "3"',
    '--dpkgopt=force-unsafe-io',
    ...(script === undefined ? [] : [`--customize-hook=chroot "$1" sh -ec '${script}'`]),
    `--include=${packages.join(',')}`,
    from,
    target,
    mirror,
  ]);
}
