import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { down, exec, hostEnv, type LabOptions, logs, rookVariable, state, step, withLab } from '@spirula/lab';
import { messageOf } from '@spirula/runtime';
import { simulateIfNoLab } from './fallback.ts';
import { installPackages } from './packages.ts';

const suffix = '.test.ts';
const testsIn = (folder: string): string[] =>
  readdirSync(join(import.meta.dirname, '..', folder)).map((file) => file.slice(0, -suffix.length));
const inBrowser = testsIn('browser');
const scenarios = [...testsIn('scenarios'), ...inBrowser];

/** The scenarios that need a lab of their own, with the kind of lab. */
const apart: { names: string[]; lab: LabOptions }[] = [
  { names: ['backups', 'backup-faults', 'stack'], lab: { nodes: 0, backups: true } },
  { names: ['contracts', 'librados'], lab: { nodes: 1 } },
  { names: ['upgrade'], lab: { reef: true } },
  { names: ['install', 'canaries', 'replicas', 'backup-job'], lab: { chart: true, backups: true } },
  { names: ['adoption'], lab: { rook: true } },
  { names: ['beside-rook'], lab: { rook: true } },
  { names: ['vault'], lab: { rook: true } },
  { names: ['csi-backups'], lab: { rook: true, backups: true } },
  { names: ['stretch'], lab: { rook: 'csi-only' } },
  { names: ['home-stack'], lab: { rook: 'csi-only', chart: true, backups: true } },
];

async function runScenarios(names: string[]): Promise<number> {
  if (names.includes('install')) await step('Pack and install the command', installPackages);
  // The lab cannot see the corpus.
  const corpus = process.env.SPIRULA_CORPUS;
  if (corpus !== undefined) cpSync(join(corpus, 'crds'), join(state, 'crds'), { recursive: true });
  const flags = ['--reporter=verbose', '--bail=1'];
  if (names.some((name) => inBrowser.includes(name))) {
    const env = { ...process.env, ...hostEnv() };
    if (spawnSync('vitest', ['run', '--project=browser', ...flags], { stdio: 'inherit', env }).status !== 0) return 1;
  }
  const files = names.filter((name) => !inBrowser.includes(name)).map((name) => `scenarios/${name}${suffix}`);
  return files.length > 0 ? exec(['vitest', 'run', '--project=lab', ...flags, ...files]) : 0;
}

try {
  const { values, positionals } = parseArgs({
    options: { keep: { type: 'boolean' }, 'or-simulate': { type: 'boolean' } },
    allowPositionals: true,
  });
  const unknown = positionals.find((name) => !scenarios.includes(name));
  if (unknown !== undefined) throw new Error(`There is no scenario "${unknown}". There are: ${scenarios.join(', ')}.`);
  const simulated = values['or-simulate'] ? await simulateIfNoLab() : undefined;
  if (simulated !== undefined) process.exit(simulated);
  const chosen = positionals.length > 0 ? positionals : scenarios;
  const shared = chosen.filter((name) => !apart.some(({ names }) => names.includes(name)));
  // Scenarios that make OSDs of their own do so on a fourth node, which the core one has no use for.
  const nodes = positionals.join() === 'core' && !values.keep ? 3 : 4;
  process.exitCode = shared.length > 0 ? await withLab({ nodes, keep: values.keep }, () => runScenarios(shared)) : 0;
  for (const { names, lab } of apart) {
    const wanted = names.filter((name) => chosen.includes(name));
    if (process.exitCode !== 0 || wanted.length === 0) continue;
    if (lab.rook && !process.env[rookVariable]) {
      console.error(
        `Skipped ${wanted.join(', ')}, which needs the real Rook and Ceph-CSI. Set ${rookVariable}: see docs/lab.md.`,
      );
      continue;
    }
    await down();
    process.exitCode = await withLab({ ...lab, keep: values.keep }, () => runScenarios(wanted));
  }
  if (process.exitCode !== 0) console.error(`The logs of the lab and its services are in ${logs}`);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
