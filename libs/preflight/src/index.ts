export * from './kinds.ts';
export * from './preflight.ts';
export * from './trial.ts';
export { refusalOf } from './admission.ts';
export { selects } from './affinity.ts';
