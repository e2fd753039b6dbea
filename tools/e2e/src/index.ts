export { baseline, newSerial, osdOn, serialOf } from './baseline.ts';
export { cryptMappingOf, shell } from './disks.ts';
export { needs } from './witness.ts';
export { ceph, cephOsd, kube, requestReplace, untilClean } from './world.ts';
