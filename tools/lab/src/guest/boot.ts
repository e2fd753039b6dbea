import { join } from 'node:path';

export const guestInit = join(import.meta.dirname, 'init.sh');

/** The command that boots a guest. Number 0 only loads the container images and powers off. */
export function umlCommand(index: number, options: string[]): string[] {
  const common = ['seccomp=on', 'root=/dev/ubda', 'rw', 'init=/init', 'con=null', 'con0=null,fd:1'];
  return ['linux.uml', ...common, `NODE=${index}`, ...options];
}
