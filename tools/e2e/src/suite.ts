import { existsSync } from 'node:fs';
import { cp, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '@spirula/runtime';
import { z } from 'zod';

const Results = z.record(z.string(), z.object({ passed: z.boolean(), seconds: z.number() }));
type Results = z.infer<typeof Results>;

export interface Suite<T> {
  shards: T[];
  /** Runs one shard, and returns its exit code. */
  run(shard: T): Promise<number>;
  /** The folder in which a shard leaves its logs. The next shard empties it. */
  logs: string;
  /** The folder that gets results.json, and the logs of each shard that has failed. */
  folder: string;
  /** Whether the shards that passed in the last run are passed over. */
  resume: boolean;
}

/** Runs each shard, whatever has become of the others. The results are stored after each, so that a run can be resumed. */
export async function runSuite<T extends { name: string }>(suite: Suite<T>): Promise<Results> {
  const { shards, logs, folder, resume } = suite;
  const file = join(folder, 'results.json');
  if (!resume) await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const results = existsSync(file) ? Results.parse(JSON.parse(await readFile(file, 'utf8'))) : {};
  for (const shard of shards.filter(({ name }) => !results[name]?.passed)) {
    const began = performance.now();
    const code = await suite.run(shard).catch((error: unknown) => {
      console.error(messageOf(error));
      return 1;
    });
    results[shard.name] = { passed: code === 0, seconds: Math.round((performance.now() - began) / 1000) };
    await rm(join(folder, shard.name), { recursive: true, force: true });
    if (code !== 0 && existsSync(logs)) await cp(logs, join(folder, shard.name), { recursive: true });
    await writeFile(file, `${JSON.stringify(results, null, 2)}\n`);
  }
  return Object.fromEntries(Object.entries(results).filter(([name]) => shards.some((shard) => shard.name === name)));
}
