export * from './rejoining.ts';
export * from './setbacks.ts';
export * from './waves.ts';
