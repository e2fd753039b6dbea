import { writeFileSync } from 'node:fs';
import { agentPaths, keyUnavailableCode } from '@spirula/api';
import { messageOf } from '@spirula/runtime/errors';
import { CommandError } from '@spirula/runtime/exec';
import { explain, KeyUnavailableError } from './cause.ts';

type Verb = (args: string[]) => Promise<void>;

const requireTools = async (storage: 'disks' | 'claims'): Promise<void> =>
  (await import('./check.ts')).requireTools(storage);

// Each verb is loaded on demand, so that an OSD's start does not wait for the Kubernetes client to load.
const verbs: Record<string, () => Promise<{ main: Verb }>> = {
  watch: () => import('./watch.ts'),
  install: () => import('./install.ts'),
  check: () => import('./check.ts'),
  prepare: () => requireTools('disks').then(() => import('./prepare/on-node.ts')),
  'prepare-claims': () => requireTools('claims').then(() => import('./prepare/on-claims.ts')),
  activate: () => import('./activate.ts'),
  close: () => import('./close.ts'),
  'rotate-key': () => import('./rotate-key.ts'),
  wipe: () => import('./wipe.ts'),
  'wipe-disk': () => import('./wipe-disk.ts'),
  shell: () => import('./shell.ts'),
  reconfigure: () => import('./reconfigure.ts'),
  survey: () => import('./survey.ts'),
  locate: () => import('./locate.ts'),
  metrics: () => import('./metrics.ts'),
};

const [name = '', ...args] = process.argv.slice(2);
const load = verbs[name];
if (!load) {
  console.error(`Usage: agent ${Object.keys(verbs).join('|')}`);
  process.exit(2);
}
// The first process of a container ignores signals that it does not handle. A change to an OSD's database is left to finish.
if (name !== 'watch' && name !== 'reconfigure') process.once('SIGTERM', () => process.exit(143));

try {
  await (await load()).main(args);
  process.exit(0);
} catch (error) {
  console.error(messageOf(error));
  const cause = error instanceof CommandError ? explain(error, []).message : messageOf(error);
  writeFileSync(agentPaths.lastWords, cause.replaceAll(/\s+/g, ' ').slice(0, 1000));
  process.exit(error instanceof KeyUnavailableError ? keyUnavailableCode : 1);
}
