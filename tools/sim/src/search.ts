import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import type { BootOptions } from './boot.ts';
import type { Case } from './simulator.ts';

export interface Job extends BootOptions {
  /** Strikes every write of these workflows, or of all, in each way. */
  sweep?: string[] | 'all';
  cases?: Case[];
  /** With `workflows`, the seeds of all others are passed over. */
  seeds?: { from: number; count: number; workflows?: string[] };
  /** The number of failures after which a process of the search stops. */
  stopAfter?: number;
  /** Whether the trace of the last run is kept. */
  trace?: boolean;
}

export interface Failure {
  seed: number;
  violation: string;
  /** The same case, with only the faults that it needs in order to fail. */
  least: Case;
}

export interface Tally {
  runs: number;
  failures: Failure[];
  trace?: string[];
}

/** A simulation takes over its process's clock, so each has a process of its own. */
export async function search(job: Job, shares = availableParallelism()): Promise<Tally> {
  const node = [process.execPath, '--max-semi-space-size=64', join(import.meta.dirname, 'worker.ts')] as const;
  const work = async (share: number): Promise<Tally> =>
    JSON.parse(await run([...node, JSON.stringify({ job, share, shares })])) as Tally;
  const tallies = await Promise.all(Array.from({ length: shares }, (_, share) => work(share)));
  return {
    runs: tallies.reduce((sum, { runs }) => sum + runs, 0),
    failures: tallies.flatMap(({ failures }) => failures).toSorted((a, b) => a.seed - b.seed),
    trace: tallies[0]?.trace,
  };
}

export const describeFailure = ({ seed, violation, least }: Failure): string =>
  `Seed ${seed}, ${least.workflow}: ${violation}\n  npm run sim -- replay '${JSON.stringify(least)}'`;
