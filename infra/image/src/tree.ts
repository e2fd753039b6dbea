// Builds what goes into /opt/spirula of the image, apart from Node itself.
import { join } from 'node:path';
import { bundleAgent, bundleServices, repository } from './bundle.ts';

const home = join(repository, 'dist/image');
await bundleAgent(home);
await bundleServices(home);
