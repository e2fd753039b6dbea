export { baseline, bothPools, newSerial, osdOn, serialOf, swapDisk } from './baseline.ts';
export { cryptMappingOf, plug, shell } from './disks.ts';
export { emptyTheBus, kill } from './kills.ts';
export { underLoad } from './leftovers.ts';
export { fetchFrom, serviceOf, servicePods } from './pods.ts';
export { needs } from './witness.ts';
export {
  amend,
  ceph,
  cephCli,
  cephOsd,
  changeMain,
  kube,
  kubectl,
  must,
  namespace,
  osdsOf,
  requestRemove,
  requestReplace,
  succeed,
  untilClean,
  untilOperation,
  untilPhase,
  untilReady,
} from './world.ts';
