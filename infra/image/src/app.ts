// Bundles the app that the argument names into dist/apps, as it is in the image.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { bundleApp, repository } from './bundle.ts';

const [name] = process.argv.slice(2);
if (name === undefined) throw new Error('Name one of the folders in apps.');
const outdir = join(repository, 'dist/apps', name);
await rm(outdir, { recursive: true, force: true });
await bundleApp(name, outdir);
