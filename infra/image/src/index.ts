export { bundleAgent, bundleCommand, bundleServices } from './bundle.ts';
