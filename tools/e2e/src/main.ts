import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { down, exec, hostEnv, rookVariable, saveLogs, startLab, state, step, stoppingLab } from '@spirula/lab';
import { messageOf } from '@spirula/runtime';
import { copyAddOns } from './add-ons.ts';
import { simulateIfNoLab } from './fallback.ts';
import { installPackages, installRelease } from './packages.ts';
import { type Scenario, scenariosNamed } from './shards.ts';
import { runSuite } from './suite.ts';

async function runScenario({ name, shard }: Scenario): Promise<number> {
  console.error(`\nScenario ${name}, of the shard ${shard}`);
  if (name === 'install') await step('Pack and install the command', installPackages);
  if (name.endsWith('from-release')) await step('Install the last release', installRelease);
  if (name === 'add-ons') copyAddOns();
  // The lab cannot see the corpus.
  const corpus = process.env.SPIRULA_CORPUS;
  if (corpus !== undefined) cpSync(join(corpus, 'crds'), join(state, 'crds'), { recursive: true });
  // Each test of a file builds on those before it, so the file ends at its first failure.
  const args = ['run', '--reporter=verbose', '--bail=1'];
  if (name !== 'ui') return exec(['vitest', ...args, '--project=lab', `scenarios/${name}.test.ts`]);
  // The browser is on the host, and not in the lab.
  const env = { ...process.env, ...hostEnv() };
  return spawnSync('vitest', [...args, '--project=browser'], { stdio: 'inherit', env }).status ?? 1;
}

const canRun = ({ lab }: Scenario): boolean => !lab.rook || Boolean(process.env[rookVariable]);

try {
  const flag = { type: 'boolean', default: false } as const;
  const { values, positionals } = parseArgs({
    options: { keep: flag, resume: flag, 'or-simulate': flag },
    allowPositionals: true,
  });
  const chosen = scenariosNamed(positionals);
  const simulated = values['or-simulate'] ? await simulateIfNoLab() : undefined;
  if (simulated !== undefined) process.exit(simulated);
  const folder = `${state}-results`;
  let isReusable = values.keep;
  const results = await stoppingLab(!values.keep, () =>
    runSuite({
      scenarios: chosen.filter(canRun),
      async startLab({ lab }) {
        if (!isReusable) await down();
        isReusable = false;
        await startLab({ ...lab, hurried: !lab.rook });
      },
      run: runScenario,
      saveLogs,
      folder,
      resume: values.resume,
    }),
  );
  for (const [name, { passed, seconds }] of Object.entries(results))
    console.error(
      passed ? `✔ ${name} (${seconds} s)` : `✘ ${name} (${seconds} s). Its logs are in ${join(folder, name)}`,
    );
  for (const { name } of chosen.filter((scenario) => !canRun(scenario)))
    console.error(
      `- ${name} was skipped, since it needs Rook and Ceph-CSI. Set ${rookVariable}: see docs/contributing/lab.md.`,
    );
  process.exitCode = Object.values(results).every(({ passed }) => passed) ? 0 : 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
