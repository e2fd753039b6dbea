export * from './image.ts';
export * from './kinds.ts';
export * from './preflight.ts';
export * from './trial.ts';
