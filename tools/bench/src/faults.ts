import { describeFailure, search } from '@spirula/sim';

const seeds = 10_000;

/** Strikes every write of every workflow, and then runs the seeds. Only those are timed. */
export async function measure(): Promise<Record<string, number>> {
  const timed = async (
    ...job: Parameters<typeof search>
  ): Promise<{ runs: number; violations: number; seconds: number }> => {
    const began = performance.now();
    const { runs, failures } = await search(...job);
    for (const failure of failures) console.error(describeFailure(failure));
    return { runs, violations: failures.length, seconds: Math.round((performance.now() - began) / 1000) };
  };
  const sweep = await timed({ sweep: 'all' });
  const { runs, violations, seconds } = await timed({ seeds: { from: 1, count: seeds } });
  return {
    seeds: runs,
    violations: violations + sweep.violations,
    seconds,
    sweepRuns: sweep.runs,
    sweepSeconds: sweep.seconds,
  };
}
