export { baseline, bothPools, fillPool, newSerial, osdOn, serialOf, swapDisk } from './baseline.ts';
export { cryptMappingOf, plug, shell } from './disks.ts';
export { emptyTheBus, kill } from './kills.ts';
export { underLoad } from './leftovers.ts';
export { fetchFrom, serviceOf, servicePods } from './pods.ts';
export { applyMain, patchRook, rookTimeoutMs } from './rook.ts';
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
  removePools,
  requestRemove,
  requestReplace,
  succeed,
  untilClean,
  untilOperation,
  untilPhase,
  untilReady,
} from './world.ts';
export { layoutOf, trimPgLogs, watchingPgs, writeObjects } from './movement.ts';
export { joinSide, onSide, side, sideNode, sideOsds } from './side-cluster.ts';
