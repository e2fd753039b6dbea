import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { GlobalOptions, Session } from './session.ts';

// A terminal in a pod, and a log that is followed, are left to kubectl.

export async function requireKubectl(): Promise<void> {
  await once(spawn('kubectl', ['version', '--client'], { stdio: 'ignore' }), 'exit').catch(() => {
    throw new Error('This needs kubectl, which is not on the PATH.');
  });
}

/** Runs kubectl on this terminal, in the session's context and namespace, and returns its exit code. */
export async function kubectl(
  { kube, namespace }: Session,
  { kubeconfig }: GlobalOptions,
  args: string[],
): Promise<number> {
  // The context is named even if it is the current one, which may have been switched since the command began.
  const flags = Object.entries({ kubeconfig, context: kube.config.context, namespace }).flatMap(([name, value]) =>
    value === undefined ? [] : `--${name}=${value}`,
  );
  const [code] = await once(spawn('kubectl', [...flags, ...args], { stdio: 'inherit' }), 'exit');
  return typeof code === 'number' ? code : 1;
}
