export * from './setbacks.ts';
export * from './waves.ts';
