// Builds what the image with every app has in /opt/spirula, apart from Node, into dist/image.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { allApps, repository } from './apps.ts';
import { bundleApp } from './bundle.ts';

const home = join(repository, 'dist/image');
await rm(home, { recursive: true, force: true });
for (const app of allApps) await bundleApp(app, home);
