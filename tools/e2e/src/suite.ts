import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';

const Results = z.record(z.string(), z.object({ passed: z.boolean(), seconds: z.number() }));
type Results = z.infer<typeof Results>;

export interface Suite<T> {
  scenarios: T[];
  /** Replaces the lab with a new one for this scenario's shard. */
  startLab(scenario: T): Promise<void>;
  /** Runs one scenario, and returns its exit code. */
  run(scenario: T): Promise<number>;
  /** Copies the lab's logs to a folder. */
  saveLogs(folder: string): Promise<void>;
  /** The folder that gets results.json, and the logs of each scenario that has failed. */
  folder: string;
  /** Whether the scenarios that passed in the last run are passed over. */
  resume: boolean;
}

/**
 * Runs each scenario, whatever has become of the others. Those of one shard share a lab, but one that fails may have
 * left it in any state, and so the next gets a new one. The results are stored after each, so that a run can be resumed.
 */
export async function runSuite<T extends { name: string; shard: string }>(suite: Suite<T>): Promise<Results> {
  const { scenarios, folder, resume } = suite;
  const file = join(folder, 'results.json');
  if (!resume) await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const results = existsSync(file) ? Results.parse(JSON.parse(await readFile(file, 'utf8'))) : {};
  let shardOfLab: string | undefined;
  for (const scenario of scenarios.filter(({ name }) => !results[name]?.passed)) {
    const began = performance.now();
    let passed = false;
    try {
      if (scenario.shard !== shardOfLab) await suite.startLab(scenario);
      passed = (await suite.run(scenario)) === 0;
    } catch (error) {
      console.error(messageOf(error));
    }
    shardOfLab = passed ? scenario.shard : undefined;
    results[scenario.name] = { passed, seconds: Math.round((performance.now() - began) / 1000) };
    await rm(join(folder, scenario.name), { recursive: true, force: true });
    if (!passed) await suite.saveLogs(join(folder, scenario.name));
    await writeFile(file, `${JSON.stringify(results, null, 2)}\n`);
  }
  return Object.fromEntries(Object.entries(results).filter(([name]) => scenarios.some((one) => one.name === name)));
}
