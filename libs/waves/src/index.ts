export * from './rejoining.ts';
export * from './rooks-turn.ts';
export * from './setbacks.ts';
export * from './waves.ts';
