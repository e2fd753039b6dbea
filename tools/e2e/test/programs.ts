import { join } from 'node:path';
import { repository } from '@spirula/lab';
import { type Argv, attempt, type RunResult } from '@spirula/runtime/exec';

/** The cache saves stripping the types anew at each of many starts. */
export const fromSources: Argv = [
  'env',
  `NODE_COMPILE_CACHE=${join(repository, 'node_modules/.cache/node')}`,
  process.execPath,
  join(repository, 'apps/cli/src/main.ts'),
];

export interface Surroundings {
  env?: Record<string, string>;
  /** With this, the program runs on a terminal, on which this is typed. All that it prints is then in `stdout`. */
  typed?: string;
}

/** Runs a program at home in `folder`, with nothing of this machine's environment that could lead it to a real cluster. */
export function runIn(folder: string, argv: readonly string[], { env, typed }: Surroundings = {}): Promise<RunResult> {
  const variables = Object.entries({ PATH: process.env.PATH, HOME: folder, ...env }).map((pair) => pair.join('='));
  const line = argv.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  const command = typed === undefined ? argv : ['script', '--quiet', '--return', '--command', line, '/dev/null'];
  return attempt(['env', '-i', ...variables, ...command], { cwd: folder, input: typed, timeoutMs: 50_000 });
}

/** Those who lack util-linux's "script" cannot give a program a terminal. */
export const hasTerminals =
  process.platform === 'linux' && (await attempt(['sh', '-c', 'command -v script'])).code === 0;

/** A script that answers "ceph mon dump", from which a backup learns its cluster's fsid. */
export const cephProgram = `#!/bin/sh\necho '{"fsid": "c0ffee", "mons": []}'`;
