import { join } from 'node:path';
import { natsPort } from './addresses.ts';
import { inside, state } from './paths.ts';

/** Where the lab's file system is assembled. Only the lab's mount namespace sees anything there. */
export const rootMount = join(state, 'root');

/** The whole environment of a process inside the lab: nothing of the host's leaks in. */
export const insideEnv = {
  PATH: `/usr/local/bin:/usr/sbin:/usr/bin:${inside.repository}/node_modules/.bin:${inside.state}/bin`,
  HOME: '/tmp',
  // The scenarios start the CLI hundreds of times.
  NODE_COMPILE_CACHE: '/tmp/compiled',
  // In this way buildah needs no container runtime.
  BUILDAH_ISOLATION: 'chroot',
  SPIRULA_IN_LAB: '1',
  KUBECONFIG: `${inside.state}/kube/admin.json`,
  SPIRULA_NATS_URL: `nats://127.0.0.1:${natsPort}`,
};

/** Arguments for `chroot` that run a command in the lab's file system, in the checkout. */
export function chrootArgs(argv: readonly string[], env: Record<string, string> = {}): string[] {
  const variables = Object.entries({ ...insideEnv, ...env }).map(([name, value]) => `${name}=${value}`);
  return [rootMount, '/usr/bin/env', '-i', '-C', inside.repository, ...variables, ...argv];
}
