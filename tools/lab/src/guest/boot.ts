import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const guestInit = join(import.meta.dirname, 'init.sh');

/** The CPUs that this process may use. */
function cpus(): number[] {
  const mask = /^Cpus_allowed:\s+(\S+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '1';
  const bits = BigInt(`0x${mask.replaceAll(',', '')}`)
    .toString(2)
    .split('')
    .toReversed();
  return bits.flatMap((bit, cpu) => (bit === '1' ? cpu : []));
}

/** The command that boots a guest. Number 0 only loads the container images and powers off. */
export function umlCommand(index: number, options: string[]): string[] {
  const common = ['seccomp=on', 'root=/dev/ubda', 'rw', 'init=/init', 'con=null', 'con0=null,fd:1'];
  const allowed = cpus();
  // Each system call of a guest passes between two of its processes, which takes twice as long across CPUs.
  return [
    'taskset',
    '-c',
    String(allowed[index % allowed.length]),
    'linux.uml',
    ...common,
    `NODE=${index}`,
    ...options,
  ];
}
