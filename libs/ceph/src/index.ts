export { addressOf, type Blocklist, isOneClient } from './blocklist.ts';
export type { Age } from './answers.ts';
export { Ceph, type DestroyAnswer, isRefusal, type Usage } from './ceph.ts';
export { type Blocker, blockersOf } from './copies.ts';
export { Crush } from './crush.ts';
export { tooLarge } from './limit.ts';
export { lookUp } from './lookup.ts';
export { type Change, placementAfter } from './osdmaptool.ts';
export { countOf, mostListed, type PgReports, type PgSelection } from './pg-queries.ts';
export { amended, type Placement } from './placement.ts';
export {
  arrivals,
  type Drain,
  drainOf,
  hasEveryCopy,
  hasState,
  haveRejoined,
  isClean,
  isFragile,
  isOn,
  isServing,
  isWhole,
  pgExists,
  placed,
  poolsOf,
  shareOf,
} from './pgs.ts';
export { CephError, type Commands, type Credentials, Rados } from './rados.ts';
export { imageSpec, type RbdImage, type Watcher } from './rbd.ts';
export type { Boot, BriefPg, CephDevice, CephOsd, OsdMap, Pg, PgCount, Pool, Status } from './replies.ts';
export { blocksCleaning, blocksRecovery, neverActive, neverClean, neverRecovered } from './stuck.ts';
export * from './version.ts';
export { capsOf, type CephService, cephServices, entityOf } from './commands.ts';
export { judgeUpgrade, releaseToRequire } from './upgrade.ts';
