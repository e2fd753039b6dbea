export * from './announce.ts';
export { aboutOperation, type AnyDecider, type Decider, decider } from './decider.ts';
export * from './late.ts';
export * from './operation-status.ts';
export * from './operation-steps.ts';
export { paced } from './pace.ts';
export { concerning } from './pass.ts';
export { trackFor } from './routing.ts';
export * from './runner.ts';
export * from './service.ts';
export { runWorker } from './worker.ts';
// ./connections and ./settings are separate entry points, so that a service that needs no Ceph does not load the Ceph
// library.
