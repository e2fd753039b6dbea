export { Ceph, isRefusal } from './ceph.ts';
export { type Connection, Connections } from './connections.ts';
export { type Drain, drainOf, isClean } from './pgs.ts';
export { CephError, type Commands, Rados } from './rados.ts';
export type { CephOsd, OsdMap, Pg, Status } from './replies.ts';
