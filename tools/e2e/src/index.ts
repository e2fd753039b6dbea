export { baseline, bothPools, newSerial, osdOn, serialOf } from './baseline.ts';
export { cryptMappingOf, plug, shell } from './disks.ts';
export { fetchFrom, serviceOf, servicePods } from './pods.ts';
export { needs } from './witness.ts';
export {
  ceph,
  cephCli,
  cephOsd,
  kube,
  kubectl,
  must,
  namespace,
  requestReplace,
  succeed,
  untilClean,
  untilReady,
} from './world.ts';
