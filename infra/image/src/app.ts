// Builds what the image of one app has in /opt/spirula, apart from Node, into dist/apps.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { appInArguments, repository } from './apps.ts';
import { bundleApp } from './bundle.ts';

const app = appInArguments();
const home = join(repository, 'dist/apps', app);
await rm(home, { recursive: true, force: true });
await bundleApp(app, home);
