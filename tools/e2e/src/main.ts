import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { exec, logs, withLab } from '@spirula/lab';
import { messageOf } from '@spirula/runtime';

const suffix = '.test.ts';
const scenarios = readdirSync(join(import.meta.dirname, '../scenarios')).map((file) => file.slice(0, -suffix.length));

try {
  const { values, positionals } = parseArgs({ options: { keep: { type: 'boolean' } }, allowPositionals: true });
  const unknown = positionals.find((name) => !scenarios.includes(name));
  if (unknown !== undefined) throw new Error(`There is no scenario "${unknown}". There are: ${scenarios.join(', ')}.`);
  const files = positionals.map((name) => `scenarios/${name}${suffix}`);
  // Scenarios that make OSDs of their own do so on a fourth node, which the core one has no use for.
  const nodes = positionals.join() === 'core' && !values.keep ? 3 : 4;
  process.exitCode = await withLab({ nodes, keep: values.keep }, () =>
    exec(['vitest', 'run', '--project=lab', '--reporter=verbose', '--bail=1', ...files]),
  );
  if (process.exitCode !== 0) console.error(`The logs of the lab and its services are in ${logs}`);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
