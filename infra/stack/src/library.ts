// Users import this module as "spirula/stack".
export * from './builders.ts';
export type { Written as Part } from './parts.ts';
