import { readFileSync } from 'node:fs';

/**
 * Returns the start time in the text of /proc/PID/stat, or undefined if that process has ended. A process shows as a
 * zombie as soon as its main thread has ended, but only its last thread ends the others in its PID namespace.
 */
export function startTimeIn(stat: string): string | undefined {
  const fields = stat.split(') ').at(-1)?.split(' ') ?? [];
  const [state, threads, startTime] = [fields[0], fields[17], fields[19]];
  return state === 'Z' && Number(threads) <= 1 ? undefined : startTime;
}

/** Returns what tells a process from a later one with the same id, or undefined once it has ended. */
export function startTimeOf(pid: number): string | undefined {
  try {
    const startTime = startTimeIn(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    return startTime && `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}/${startTime}`;
  } catch {
    return undefined;
  }
}
