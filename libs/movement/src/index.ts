export * from './backfill-flag.ts';
export * from './forecast.ts';
export * from './limit.ts';
export * from './parking.ts';
export * from './progress.ts';
export * from './redirects.ts';
export * from './shares.ts';
export * from './upmaps.ts';
