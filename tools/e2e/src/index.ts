export { baseline, newSerial, osdOn, serialOf } from './baseline.ts';
export { shell } from './disks.ts';
export { needs } from './witness.ts';
export { ceph, cephOsd, kube, must, requestReplace, untilClean, untilPhase } from './world.ts';
