export { addressOf, type Blocklist, isOneClient } from './blocklist.ts';
export { Ceph, isRefusal, type Usage } from './ceph.ts';
export { type Blocker, blockersOf } from './copies.ts';
export { Crush } from './crush.ts';
export { lookUp } from './lookup.ts';
export { type Change, type Placement, placementAfter } from './osdmaptool.ts';
export {
  arrivals,
  type Drain,
  drainOf,
  hasEveryCopy,
  hasState,
  haveRejoined,
  isClean,
  isFragile,
  isWhole,
  placed,
  poolsOf,
  shareOf,
} from './pgs.ts';
export { CephError, type Commands, type Credentials, Rados } from './rados.ts';
export { imageSpec, type RbdImage, type Watcher } from './rbd.ts';
export type { Boot, CephDevice, CephOsd, OsdMap, Pg, PgDump, Pool, Status } from './replies.ts';
export { blocksCleaning, blocksRecovery, neverActive, neverClean, neverRecovered } from './stuck.ts';
export * from './version.ts';
export { capsOf, type CephService, cephServices, entityOf } from './commands.ts';
export { judgeUpgrade, releaseToRequire } from './upgrade.ts';
