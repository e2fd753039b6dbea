// Bundles the command for the npm package, which then has no dependencies.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { common, repository } from './bundle.ts';

const outdir = join(repository, 'dist/cli');
await rm(outdir, { recursive: true, force: true });
const entryPoints = {
  main: join(repository, 'apps/cli/src/main.ts'),
  'older-node': join(import.meta.dirname, 'older-node.ts'),
};
await build({ ...common, entryPoints, outdir, target: 'node20' });
