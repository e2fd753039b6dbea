export { bundleAgent, bundleServices } from './bundle.ts';
