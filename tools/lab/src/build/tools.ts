import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { unpack } from './debian.ts';
import { kubernetesVersion } from './kubernetes.ts';
import { part } from './part.ts';
import { lockCache } from './parts.ts';

/** Each program is one file, from the conda-forge package beside its name. */
async function fetchFromConda(programs: Record<string, string>, folder: string): Promise<void> {
  for (const [program, spec] of Object.entries(programs)) {
    const prefix = join(folder, 'scratch');
    const channel = ['--override-channels', '-c', 'conda-forge'];
    await run(['micromamba', 'create', '-y', '-q', '--no-deps', ...channel, '-p', prefix, spec]).catch(
      (cause: NodeJS.ErrnoException) => {
        throw cause.code === 'ENOENT'
          ? new Error(`Install micromamba, with which ${program} is fetched from conda-forge`)
          : cause;
      },
    );
    await copyFile(join(prefix, 'bin', program), join(folder, program));
    await rm(prefix, { recursive: true });
  }
}

/** A folder with helm, actionlint, coredns, prometheus and promtool. */
export async function chartTools(): Promise<string> {
  const programs = {
    helm: 'kubernetes-helm=4.2.0',
    actionlint: 'actionlint=1.7.12',
    coredns: 'coredns=1.8.4',
    prometheus: 'prometheus=2.34.0',
  };
  await using _lock = await lockCache();
  return await part('tools', 'helm and the other tools for the chart', programs, async (folder) => {
    await fetchFromConda(programs, folder);
    const scratch = join(folder, 'scratch');
    // Before Debian 13, promtool is part of the package prometheus.
    await unpack(['promtool'], scratch).catch(() => unpack(['prometheus'], scratch));
    await copyFile(join(scratch, 'tree/usr/bin/promtool'), join(folder, 'promtool'));
    await rm(scratch, { recursive: true });
  });
}

/** The path of kubectl, of the lab's version. */
export async function kubectlProgram(): Promise<string> {
  const programs = { kubectl: `kubernetes-client=${kubernetesVersion}` };
  await using _lock = await lockCache();
  return join(await part('kubectl', 'kubectl', programs, (folder) => fetchFromConda(programs, folder)), 'kubectl');
}

/** A folder with restic, and weed, which is an S3 server. */
export async function backupTools(): Promise<string> {
  const programs = { restic: 'restic=0.18.1', weed: 'seaweedfs=4.18' };
  await using _lock = await lockCache();
  return await part('backup', 'restic and SeaweedFS', programs, (folder) => fetchFromConda(programs, folder));
}

/** A folder with vault. */
export async function vaultTools(): Promise<string> {
  const programs = { vault: 'vault=1.21.4' };
  await using _lock = await lockCache();
  return await part('vault', 'Vault', programs, (folder) => fetchFromConda(programs, folder));
}
