// Builds what goes into /opt/spirula of the image, apart from Node.
import { join } from 'node:path';
import { bundleAgent, bundleCommand, bundleServices, repository } from './bundle.ts';

const home = join(repository, 'dist/image');
await bundleAgent(home);
await bundleCommand(home);
await bundleServices(home);
