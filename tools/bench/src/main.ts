import { parseArgs } from 'node:util';
import { exec, hostEnv, isInside, rookVariable, withLab } from '@spirula/lab';
import { messageOf } from '@spirula/runtime';

interface Benchmark {
  /** The nodes of its lab, if it needs one. */
  nodes?: number;
  chart?: boolean;
  backups?: boolean;
  rook?: boolean;
  /** Whether the benchmark runs on the host, and reaches the lab from outside. */
  onHost?: boolean;
  load(): Promise<{ measure(): Promise<Record<string, number>> }>;
}

const benchmarks: Record<string, Benchmark> = {
  replace: { nodes: 3, load: () => import('./replace.ts') },
  rook: { nodes: 4, chart: true, rook: true, load: () => import('./rook.ts') },
  forecast: { nodes: 4, load: () => import('./forecast.ts') },
  move: { nodes: 1, load: () => import('./move.ts') },
  footprint: { nodes: 3, chart: true, load: () => import('./footprint.ts') },
  backup: { nodes: 0, backups: true, load: () => import('./backup.ts') },
  thrash: { nodes: 3, load: () => import('./thrash.ts') },
  faults: { load: () => import('./faults.ts') },
  ui: { nodes: 0, onHost: true, load: () => import('./ui.ts') },
  scale: { load: () => import('./scale/main.ts') },
  plan: { load: () => import('./plan.ts') },
};

async function figuresOf(benchmark: Benchmark, json = false): Promise<string> {
  const figures = await (await benchmark.load()).measure();
  return `${
    json
      ? JSON.stringify(figures)
      : Object.entries(figures)
          .map((pair) => pair.join(': '))
          .join('\n')
  }\n`;
}

async function main(): Promise<number> {
  const { values, positionals } = parseArgs({
    options: { json: { type: 'boolean' }, keep: { type: 'boolean' } },
    allowPositionals: true,
  });
  const benchmark = benchmarks[positionals.join()];
  if (!benchmark) throw new Error(`Usage: npm run bench -- ${Object.keys(benchmarks).join('|')} [--json]`);
  if (benchmark.rook && !isInside && !process.env[rookVariable]) {
    console.error(
      `Skipped, because this benchmark needs the real Rook. Set ${rookVariable}: see docs/contributing/lab.md.`,
    );
    return 0;
  }
  if (benchmark.nodes !== undefined && !isInside) {
    const lines: string[] = [];
    const again = async (): Promise<number> => {
      if (!benchmark.onHost) return exec(['node', 'tools/bench/src/main.ts', ...process.argv.slice(2)], lines);
      Object.assign(process.env, hostEnv());
      lines.push(await figuresOf(benchmark, values.json));
      return 0;
    };
    const code = await withLab({ ...benchmark, keep: values.keep }, again);
    // After the lab's own last words, so that the figures are the last line.
    process.stdout.write(lines.join(''));
    return code;
  }
  process.stdout.write(await figuresOf(benchmark, values.json));
  return 0;
}

process.exit(
  await main().catch((error: unknown) => {
    console.error(messageOf(error));
    return 1;
  }),
);
