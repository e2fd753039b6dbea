import { randomUUID } from 'node:crypto';
import { chmod, mkdtemp, readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { s3, state } from '@spirula/lab';
import { attempt, run, type RunResult } from '@spirula/runtime/exec';
import { checksumOf, rbd } from './images.ts';
import { kubectl, must } from './world.ts';

// The backup commands, and the repositories that the scenarios run them on.

export type Env = Record<string, string>;

export const password = 'correct horse';
export const asJob = ['--ceph-secret', 'backup-key'];

export const inBucket = (path: string): Env => ({
  RESTIC_REPOSITORY: `s3:${s3.url}/backups/${path}`,
  RESTIC_PASSWORD: password,
  ...s3.keys,
});
export const atNewPath = async (): Promise<Env> => ({
  RESTIC_REPOSITORY: await mkdtemp(join(state, 'repository-')),
  RESTIC_PASSWORD: password,
});

export const restic = (env: Env, ...args: string[]): Promise<string> => run(['restic', ...args], { env, cwd: '/tmp' });

export const backup = (env: Env, ...args: string[]): Promise<RunResult> =>
  attempt(['spirula', 'backup', ...args], { env });

export async function json<T>(env: Env, ...args: string[]): Promise<T> {
  return JSON.parse(await run(['spirula', 'backup', ...args, '-o', 'json'], { env })) as T;
}

export interface Listed {
  id: string;
  time: string;
  claim: string;
  fsid?: string;
  layers: number;
  readBytes: number;
  damaged: boolean;
  failedDrill: boolean;
  lastProven?: string;
  claimDeleted: boolean;
}

export const listed = async (env: Env): Promise<Listed[]> => (await json<{ backups: Listed[] }>(env, 'list')).backups;

/** A run without a drill. */
export const runOn = (env: Env, ...args: string[]): Promise<{ volumes: Listed[]; pruned: Listed[] }> =>
  json(env, 'run', '--drills=0', ...args);

/** Restores into the pool "spare", with the repository and its password and no way to Kubernetes. */
export async function restoredChecksum(env: Env, ...which: string[]): Promise<string> {
  const image = `spare/${randomUUID()}`;
  await json({ ...env, KUBECONFIG: '/dev/null' }, 'restore', ...which, '--to-image', image);
  const checksum = await checksumOf(image);
  await rbd('rm', '--no-progress', image);
  return checksum;
}

export const eventsOf = (claim: string): Promise<string> =>
  kubectl('get', 'events', '-n', 'default', `--field-selector=involvedObject.name=${claim}`);

/** Flips one bit in a repository at a path, and returns the id of that pack. */
export async function damageLargestPack({ RESTIC_REPOSITORY: folder = '' }: Env): Promise<string> {
  const files = (await readdir(join(folder, 'data'), { recursive: true }))
    .filter((name) => name.includes('/'))
    .map((name) => join(folder, 'data', name));
  const sizes = await Promise.all(files.map(async (file) => (await stat(file)).size));
  const pack = must(files[sizes.indexOf(Math.max(...sizes))], 'pack');
  const bytes = await readFile(pack);
  bytes.writeUInt8(bytes.readUInt8(1000) ^ 1, 1000);
  await chmod(pack, 0o600);
  await writeFile(pack, bytes);
  return basename(pack);
}
