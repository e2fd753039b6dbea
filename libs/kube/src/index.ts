export * from './client.ts';
export * from './informer.ts';
export * from './kinds.ts';
export * from './workloads.ts';
export { isConflict, isNotFound } from './transport.ts';
