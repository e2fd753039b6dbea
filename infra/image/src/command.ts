// Builds the npm package: the command as one bundle, and the stack library, whose types alone need zod.
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import ts from 'typescript';
import { repository } from './apps.ts';
import { common } from './bundle.ts';

const target = 'node20.0';

const outdir = join(repository, 'dist/cli');
await rm(outdir, { recursive: true, force: true });
const entryPoints = {
  main: join(repository, 'apps/cli/src/main.ts'),
  'older-node': join(import.meta.dirname, 'older-node.ts'),
};
await build({ ...common, entryPoints, outdir, target });

const [source, stack] = [join(repository, 'infra/stack/src'), join(repository, 'dist/stack')];
const library = join(source, 'library.ts');
await rm(stack, { recursive: true, force: true });
await build({ ...common, entryPoints: [library], outdir: stack, target, banner: {} });
const settings = { declaration: true, emitDeclarationOnly: true, allowImportingTsExtensions: true, strict: true };
const program = ts.createProgram([library], { ...settings, module: ts.ModuleKind.NodeNext, types: [] });
for (const file of program.getSourceFiles().filter(({ fileName }) => fileName.startsWith(source)))
  program.emit(file, (path, text) => ts.sys.writeFile(join(stack, basename(path)), text));
