export { allApps, type Stage, stageOf } from './apps.ts';
export { baseArguments, type Bases, buildahBuild, buildImage, dockerfile } from './buildah.ts';
export { bundleApp, type BundleOptions } from './bundle.ts';
