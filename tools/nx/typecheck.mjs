// Checks the types of the source under some paths. TypeScript takes settings and paths together only from a file.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

const paths = process.argv.slice(2);
const file = `.nx/typecheck/${paths[0].replaceAll('/', '-')}.json`;
mkdirSync('.nx/typecheck', { recursive: true });
writeFileSync(
  file,
  JSON.stringify({ extends: resolve('tsconfig.source.json'), include: paths.map((path) => resolve(path)) }),
);
const compiler = 'node_modules/@typescript/native/bin/tsc';
process.exitCode = spawnSync(process.execPath, [compiler, '-p', file], { stdio: 'inherit' }).status ?? 1;
