import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { messageOf } from '@spirula/runtime';
import pLimit from 'p-limit';
import { guards, failureWithout } from './guards.ts';
import { describeFailure, type Job, search } from './search.ts';
import type { Case } from './simulator.ts';

const usage = `Usage: npm run sim -- seeds [COUNT] [--from SEED] [--beside CHECKOUT]
                       sweep [WORKFLOW...]
                       replay SEED|CASE
                       guards [NAME...]`;

async function report(job: Job, shares?: number): Promise<boolean> {
  const { runs, failures, trace = [] } = await search(job, shares);
  console.log([...trace, ...failures.map(describeFailure), `${runs} runs, ${failures.length} violations`].join('\n'));
  return failures.length === 0;
}

async function tryGuards(names: string[]): Promise<boolean> {
  let caught = 0;
  const tryOne = async (name: string): Promise<void> => {
    const failure = await failureWithout(name);
    console.log(
      failure
        ? `✔ Without "${name}": ${describeFailure(failure).split('\n')[0]}`
        : `✘ Without "${name}", nothing was found`,
    );
    caught += Number(failure !== undefined);
  };
  await pLimit(availableParallelism()).map(names, tryOne);
  console.log(`${caught} of ${names.length} caught`);
  return caught === names.length;
}

function numberFrom(text: string): number {
  if (!/^\d+$/.test(text)) throw new Error(`"${text}" is not a number.\n${usage}`);
  return Number(text);
}

try {
  const { values, positionals } = parseArgs({
    options: { from: { type: 'string', default: '1' }, beside: { type: 'string' } },
    allowPositionals: true,
  });
  const [verb = '', ...words] = positionals;
  const [word = '1000'] = words;
  const { beside } = values;
  const verbs: Record<string, () => Promise<boolean>> = {
    seeds: () => report({ beside, seeds: { from: numberFrom(values.from), count: numberFrom(word) } }),
    sweep: () => report({ sweep: words.length > 0 ? words : 'all' }),
    replay: () =>
      report(
        {
          beside,
          trace: true,
          ...(word.startsWith('{')
            ? { cases: [JSON.parse(word) as Case] }
            : { seeds: { from: numberFrom(word), count: 1 } }),
        },
        1,
      ),
    guards: () => tryGuards(words.length > 0 ? words : Object.keys(guards)),
  };
  const chosen = verbs[verb];
  if (!chosen) throw new Error(usage);
  process.exitCode = (await chosen()) ? 0 : 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 2;
}
