// One process of a search. It takes its share of a job from its parent, and sends back a tally.
import { boot } from './boot.ts';
import type { Job, Tally } from './search.ts';
import type { Case } from './simulator.ts';

const { job, share, shares } = JSON.parse(process.argv[2] ?? '') as { job: Job; share: number; shares: number };
const simulator = await boot(job);
const tally: Tally = { runs: 0, failures: [] };

async function* cases(): AsyncGenerator<Case> {
  if (job.sweep) yield* simulator.sweep(job.sweep);
  yield* job.cases ?? [];
  const { from = 0, count = 0, workflows } = job.seeds ?? {};
  for (let seed = from; seed < from + count; seed++)
    if (workflows?.includes(simulator.workflowOf(seed)) ?? true) yield await simulator.caseOf(seed);
}

let index = 0;
for await (const one of cases()) {
  if (index++ % shares !== share) continue;
  tally.runs++;
  const { violation, trace } = await simulator.run(one);
  if (job.trace) tally.trace = trace;
  if (violation === undefined) continue;
  tally.failures.push({ seed: one.seed, violation, least: await simulator.shrink(one, violation) });
  if (tally.failures.length >= (job.stopAfter ?? Infinity)) break;
}
process.stdout.write(JSON.stringify(tally), () => process.exit(0));
