import { createHash } from 'node:crypto';
import { copyFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { onPath } from '../preflight.ts';
import { part } from './part.ts';

export const kubernetesVersion = '1.34.3';
const programs = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy', 'kubelet', 'kubectl'];

/** A folder of Kubernetes programs: conda-forge's if micromamba is there, else the project's own releases. */
export function kubernetes(): Promise<string> {
  return part('kubernetes', `Kubernetes ${kubernetesVersion}`, [kubernetesVersion, programs], async (folder) => {
    if (onPath('micromamba')) return fromConda(folder);
    for (const program of programs) {
      const url = `https://dl.k8s.io/release/v${kubernetesVersion}/bin/linux/amd64/${program}`;
      await downloadChecked(url, join(folder, program));
    }
  });
}

async function fromConda(folder: string): Promise<void> {
  const scratch = join(folder, 'conda');
  const packages = ['server', 'node', 'client'].map((name) => `kubernetes-${name}=${kubernetesVersion}`);
  await run(
    ['micromamba', 'create', '-y', '-p', `${scratch}/env`, '--override-channels', '-c', 'conda-forge', ...packages],
    {
      // micromamba lists each environment in a file under HOME.
      env: { MAMBA_ROOT_PREFIX: scratch, HOME: scratch },
    },
  );
  for (const program of programs) await copyFile(join(scratch, 'env/bin', program), join(folder, program));
  await rm(scratch, { recursive: true });
}

/** Saves a program only if it matches the checksum published beside it. */
export async function downloadChecked(url: string, file: string): Promise<void> {
  const [body, published] = await Promise.all([download(url), download(`${url}.sha256`)]);
  if (createHash('sha256').update(body).digest('hex') !== published.toString().slice(0, 64)) {
    throw new Error(`${url} does not match its published checksum. Try again, or put micromamba on the PATH.`);
  }
  await writeFile(file, body, { mode: 0o755 });
}

async function download(url: string): Promise<Buffer> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(600_000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (cause) {
    throw new Error(`Cannot download ${url}. With micromamba on the PATH, conda-forge is used instead`, { cause });
  }
}
