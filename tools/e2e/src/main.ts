import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { down, exec, hostEnv, logs, rookVariable, state, step, withLab } from '@spirula/lab';
import { messageOf } from '@spirula/runtime';
import { simulateIfNoLab } from './fallback.ts';
import { installPackages, installRelease } from './packages.ts';
import { type Shard, shardsNamed, usualLab } from './shards.ts';
import { runSuite } from './suite.ts';

async function runScenario({ name, project, file }: Shard): Promise<number> {
  if (name === 'install') await step('Pack and install the command', installPackages);
  if (name === 'from-release') await step('Install the last release', installRelease);
  // The lab cannot see the corpus.
  const corpus = process.env.SPIRULA_CORPUS;
  if (corpus !== undefined) cpSync(join(corpus, 'crds'), join(state, 'crds'), { recursive: true });
  // Each test of a file builds on those before it, so the file ends at its first failure.
  const args = ['run', `--project=${project}`, '--reporter=verbose', '--bail=1', file];
  if (project === 'lab') return exec(['vitest', ...args]);
  return spawnSync('vitest', args, { stdio: 'inherit', env: { ...process.env, ...hostEnv() } }).status ?? 1;
}

async function runShard(shard: Shard, keep: boolean): Promise<number> {
  console.error(`\nScenario ${shard.name}`);
  // A lab that is kept must serve the next scenario too, and only the usual one can.
  const lab = keep && shard.name === 'core' ? usualLab : shard.lab;
  if (lab !== usualLab) await down();
  return withLab({ ...lab, keep }, () => runScenario(shard));
}

function canRun({ name, lab }: Shard): boolean {
  if (!lab.rook || process.env[rookVariable]) return true;
  console.error(
    `Skipped ${name}, which needs the real Rook and Ceph-CSI. Set ${rookVariable}: see docs/contributing/lab.md.`,
  );
  return false;
}

try {
  const flag = { type: 'boolean', default: false } as const;
  const { values, positionals } = parseArgs({
    options: { keep: flag, resume: flag, 'or-simulate': flag },
    allowPositionals: true,
  });
  const chosen = shardsNamed(positionals);
  const simulated = values['or-simulate'] ? await simulateIfNoLab() : undefined;
  if (simulated !== undefined) process.exit(simulated);
  const folder = `${state}-results`;
  const run = (shard: Shard): Promise<number> => runShard(shard, values.keep);
  const results = await runSuite({ shards: chosen.filter(canRun), run, logs, folder, resume: values.resume });
  for (const [name, { passed, seconds }] of Object.entries(results))
    console.error(
      passed ? `✔ ${name} (${seconds} s)` : `✘ ${name} (${seconds} s). Its logs are in ${join(folder, name)}`,
    );
  process.exitCode = Object.values(results).every(({ passed }) => passed) ? 0 : 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
