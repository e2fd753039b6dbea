import type { Kind, Resource } from '@spirula/api';
import type { InformerOptions } from '@spirula/kube';
import type { Process } from '@spirula/runtime';
import { current } from '../clock.ts';
import type { Running } from '../running.ts';

export const version = 'simulated';

/** Each service's main function. Importing a service only puts it here, so that it can be started again and again. */
export const mains = new Map<string, (process: Process) => Promise<void>>();

export async function runProcess(name: string, main: (process: Process) => Promise<void>): Promise<void> {
  mains.set(name, main);
}

export function serveMetrics(): void {}
export function exportState(): void {}

export async function inform<T extends Resource>(
  _: unknown,
  kind: Kind<T>,
  options: InformerOptions<T>,
): Promise<() => T[]> {
  return (current.clock.actor as Running).inform(kind, options);
}
