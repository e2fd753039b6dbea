import type { Patch } from './hooks.ts';
import { type Failure, search } from './search.ts';

export const guards: Record<string, Patch[]> = {};

/** The first violation that the ordinary seeds find. */
export async function searchWithout(name: string): Promise<Failure | undefined> {
  const patches = guards[name];
  if (!patches) throw new Error(`There is no guard "${name}". There are: ${Object.keys(guards).join(', ')}.`);
  return (await search({ patches, seeds: { from: 1, count: 2000 }, stopAfter: 1 }, 1)).failures[0];
}
