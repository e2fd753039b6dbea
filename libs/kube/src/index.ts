export * from './client.ts';
export { gitOpsOf } from './git-ops.ts';
export * from './informer.ts';
export * from './kinds.ts';
export { NoKubeconfigError } from './kubeconfig/error.ts';
export type { KubeconfigFlags } from './kubeconfig/load.ts';
export type { ClientConfig } from './kubeconfig/schema.ts';
export * from './osd-job.ts';
export * from './config-map-store.ts';
export * from './workloads.ts';
export {
  isConflict,
  isForbidden,
  isNotFound,
  isOutage,
  isRejection,
  KubeError,
  NoAnswerError,
  type Sender,
  Transport,
} from './transport.ts';
export * from './variables.ts';
export { Watches } from './watch.ts';
export * from './rook-osd.ts';
export { listVolumes } from './volumes.ts';
