import { readFileSync } from 'node:fs';

/** Expands a list such as "0-2,5", which is how Linux writes a set of CPUs. */
export function cpusIn(list: string): number[] {
  return list.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

/**
 * Picks the CPU for the guest with this number, counted from 1. The guests are dealt out forwards and then backwards, so
 * that on two CPUs the first one, whose encrypted OSDs cost the most, shares with no other of three.
 */
export function cpuOfGuest(index: number, cpus: number[]): number {
  const order = [...cpus, ...cpus.toReversed()];
  return order[(index - 1) % order.length] ?? 0;
}

/**
 * Returns the words that keep a guest on one of the host's CPUs. A guest has one CPU in any case, but its kernel and its
 * programs are separate processes of the host, which wake each other at every system call and page fault. Across CPUs
 * that makes a guest two to three times slower.
 */
export function onOneCpu(index: number): string[] {
  const allowed = /^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '0';
  return ['taskset', '--cpu-list', String(cpuOfGuest(index, cpusIn(allowed)))];
}
