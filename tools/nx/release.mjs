// Tells "nx release" how to set a version here. A project's version is that of its package.json, as Nx has it by default.
// The chart and the changelog are no npm packages, so they follow once every project has its version.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import packages from '@nx/js/src/release/version-actions';

export default packages.default;

export async function afterAllProjectsVersioned(cwd, options) {
  const { changedFiles, deletedFiles } = await packages.afterAllProjectsVersioned(cwd, options);
  const read = (...path) => readFileSync(join(cwd, ...path), 'utf8');
  const versionIn = (...folder) => JSON.parse(read(...folder, 'package.json')).version;
  const apps = Object.fromEntries(readdirSync(join(cwd, 'apps')).map((app) => [app, versionIn('apps', app)]));
  const edits = {
    'infra/chart/files/versions.json': () => `${JSON.stringify(apps, undefined, 2)}\n`,
    'infra/chart/Chart.yaml': (text) => text.replaceAll(/^(version|appVersion): .*$/gm, `$1: ${versionIn()}`),
    'docs/reference/asyncapi.yaml': (text) => text.replace(/^ {2}version: .*$/m, `  version: ${versionIn()}`),
    'CHANGELOG.md': (text) => text.replace(/^## Unreleased$/m, `$&\n\n## ${versionIn()}`),
  };
  if (!options.dryRun)
    for (const [file, edit] of Object.entries(edits)) writeFileSync(join(cwd, file), edit(read(file)));
  return { changedFiles: [...changedFiles, ...Object.keys(edits)], deletedFiles };
}
