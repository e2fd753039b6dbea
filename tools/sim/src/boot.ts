import { resolve } from 'node:path';
import { takeOverTime } from './clock.ts';
import { loadWith, type Patch } from './hooks.ts';
import { seams } from './seams/index.ts';
import type { Simulator } from './simulator.ts';

export interface BootOptions {
  patches?: Patch[];
  /** Another checkout, whose services run as the canaries. */
  beside?: string;
  /** The virtual time after which a run counts as stuck. */
  limitMs?: number;
}

/** Turns this process into a simulation, for good. Nothing of the product may have been imported. */
export async function boot({ patches, beside, limitMs }: BootOptions): Promise<Simulator> {
  loadWith(seams, patches);
  const [{ loadProduct }, { Simulator }] = await Promise.all([import('./product.ts'), import('./simulator.ts')]);
  const stable = await loadProduct(resolve(import.meta.dirname, '../../..'));
  const canary = beside === undefined ? stable : await loadProduct(resolve(beside));
  takeOverTime();
  // Most errors here are a "not found" that is expected.
  Error.stackTraceLimit = 0;
  // The agent prints what it has prepared.
  Object.assign(console, { log() {}, error() {} });
  return new Simulator({ stable, canary }, limitMs);
}
