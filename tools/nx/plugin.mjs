// Gives every project the same Nx targets. nx.json says what each target reads, and so when its cached result still holds.
import { basename, dirname } from 'node:path';

function targetsOf(root) {
  const name = basename(root);
  const targets = {
    // Nx sets FORCE_COLOR, about which every Node that a test starts would warn if the user has set NO_COLOR.
    test: { command: `env -u FORCE_COLOR vitest run --project unit --passWithNoTests ${root}/` },
    lint: { command: `oxlint --type-aware --deny-warnings ${root}` },
    typecheck: { command: `node tools/nx/typecheck.mjs ${root}` },
  };
  // This project only supplies Node, and has no TypeScript.
  if (root === 'tools/node') return { lint: targets.lint };
  // Only an app has something to build. A library is bundled from its source into the apps that use it.
  if (!root.startsWith('apps/')) return targets;
  const bundle = `node infra/image/src/app.ts ${name}`;
  const outputs = [`{workspaceRoot}/dist/${root}`];
  const build =
    name === 'cli'
      ? {
          command: `${bundle} && node infra/image/src/command.ts`,
          outputs: [...outputs, '{workspaceRoot}/dist/cli', '{workspaceRoot}/dist/stack'],
        }
      : { command: bundle, outputs };
  // Nx does not cache an image, since it lies in buildah's own storage, whose cache keeps the layers.
  const image = {
    command: `node infra/image/src/image.ts ${name}`,
    dependsOn: ['build'],
    inputs: ['default', '^default', '{workspaceRoot}/infra/image/Dockerfile', '{workspaceRoot}/infra/image/src/*'],
  };
  return { ...targets, build, image };
}

/** The code that lies in no project. */
const loose = ['bin', 'examples', 'tools/nx', 'tools/install.mjs', 'vitest.config.ts'];
const workspace = {
  name: 'workspace',
  targets: {
    lint: { command: `oxlint --type-aware --deny-warnings ${loose.join(' ')}` },
    typecheck: { command: 'node tools/nx/typecheck.mjs examples vitest.config.ts' },
  },
  implicitDependencies: ['@spirula/stack'],
};

export const createNodesV2 = [
  '{nx.json,{apps,libs,infra,tools}/*/package.json}',
  (files) =>
    files.map((file) => {
      const root = dirname(file);
      return [file, { projects: { [root]: root === '.' ? workspace : { targets: targetsOf(root) } } }];
    }),
];
