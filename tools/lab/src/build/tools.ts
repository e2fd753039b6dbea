import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { unpack } from './debian.ts';
import { part } from './part.ts';
import { lockCache } from './parts.ts';

const fromConda = { helm: 'kubernetes-helm=4.2.0', actionlint: 'actionlint=1.7.12', coredns: 'coredns=1.8.4' };

/** A folder with helm, actionlint, coredns and promtool. Each is one file. */
export async function chartTools(): Promise<string> {
  await using _lock = await lockCache();
  return await part('tools', 'helm and the other tools for the chart', fromConda, async (folder) => {
    const scratch = join(folder, 'scratch');
    for (const [program, spec] of Object.entries(fromConda)) {
      const prefix = join(scratch, program);
      const create = [
        'create',
        '-y',
        '-q',
        '--no-deps',
        '--override-channels',
        '-c',
        'conda-forge',
        '-p',
        prefix,
        spec,
      ];
      await run(['micromamba', ...create]).catch((cause: NodeJS.ErrnoException) => {
        throw cause.code === 'ENOENT'
          ? new Error(`Install micromamba, with which ${program} is fetched from conda-forge`)
          : cause;
      });
      await copyFile(join(prefix, 'bin', program), join(folder, program));
    }
    // Before Debian 13, promtool is part of the package prometheus.
    await unpack(['promtool'], scratch).catch(() => unpack(['prometheus'], scratch));
    await copyFile(join(scratch, 'tree/usr/bin/promtool'), join(folder, 'promtool'));
    await rm(scratch, { recursive: true });
  });
}
