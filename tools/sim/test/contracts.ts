// What Spirula relies on in each part. The same tests run against its model, and in the lab against the real thing.
export { busContract } from './contracts/bus.ts';
export { cephContract } from './contracts/ceph.ts';
export { diskContract } from './contracts/disks.ts';
export { kubeContract } from './contracts/kube.ts';
export { workloadContract } from './contracts/workloads.ts';
