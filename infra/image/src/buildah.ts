import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { repository, type Stage } from './apps.ts';

/** The Dockerfile's build arguments. One that is left out keeps its official image. */
export type Bases = Partial<Record<'NODE_IMAGE' | 'CEPH_IMAGE' | 'RESTIC_IMAGE', string>>;

export const dockerfile = join(repository, 'infra/image/Dockerfile');

/** Left to itself, buildah raises these limits for each RUN, which a container may not do. */
const limits = ['--ulimit=nofile=4096:4096', '--ulimit=nproc=4096:4096'];

/** Without timestamps, the same files give the same image, and an image that has not changed rolls no pod. */
export const buildahBuild = ['buildah', 'build', '--quiet', '--layers', '--timestamp=0', ...limits] as const;

export const baseArguments = (bases: Bases): string[] =>
  Object.entries(bases).map(([name, image]) => `--build-arg=${name}=${image}`);

/** Builds a stage of the Dockerfile with the folder `home` as /opt/spirula, and returns the id of the image. */
export async function buildImage(stage: Stage, home: string, bases: Bases): Promise<string> {
  const what = [`--file=${dockerfile}`, `--target=${stage}`, `--build-context=bundle=${home}`];
  return (await run([...buildahBuild, ...what, ...baseArguments(bases), home], { timeoutMs: 1_800_000 })).trim();
}
