#!/usr/bin/env node
// A checkout runs its sources, so that it is never out of date. The npm package has only the bundle.
import { existsSync } from 'node:fs';

const from = (path) => new URL(`../${path}`, import.meta.url).href;
const source = from('apps/cli/src/main.ts');

if (existsSync(new URL(source)) && process.features.typescript) {
  await import(source);
} else {
  if (Number.parseInt(process.versions.node, 10) < 24) await import(from('dist/cli/older-node.mjs'));
  await import(from('dist/cli/main.mjs'));
}
