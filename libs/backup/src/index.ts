export { type Backup, listBackups } from './catalogue.ts';
export { planClaim } from './claim.ts';
export { expired, prune, verify } from './prune.ts';
export { Rbd, specOf } from './rbd.ts';
export { Restic } from './restic.ts';
export { requireFree, restoreImage, type Target } from './restore.ts';
export { backUp, findVolumes } from './run.ts';
export type { Tools } from './save.ts';
