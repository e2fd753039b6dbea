export {
  awaitingConsent,
  type History,
  historyOf,
  isRetried,
  noHistory,
  retiredAs,
  retryAt,
  unknownContent,
} from './history.ts';
export { endsWithDisk } from './identity.ts';
export { cephVolumeOf, describeSignature, Inventory, isVirtual, refOf } from './inventory.ts';
export { openQuestion, relabelled } from './labels.ts';
export { lsblkColumns, parseLsblk, type Udev } from './lsblk.ts';
export {
  entryFor,
  type Host,
  hostnameOf,
  hostOf,
  type NodeObstacle,
  nodeObstacle,
  placementFor,
  rookClaims,
  unknownNodes,
} from './nodes.ts';
export { meetsAffinity, mergePlacements, osdResources, requiring, untolerated } from './placement.ts';
export { type NodePlan, type PlannedDisk, planNode } from './plan.ts';
export { crushLocation, hostnameLabel, lowestDomain } from './topology.ts';
export { droppedNodes, isInSpec } from './dropped.ts';
export {
  ambiguityOf,
  diskArgument,
  disksFitting,
  disksOf,
  findDisk,
  knownIds,
  osdsOn,
  unconfirmedDisks,
} from './find.ts';
export { describePresentDisk, isGone, nameDisk, presentDevice, swapAdvice, swappedDisk } from './whereabouts.ts';
export { judgeVolumes, type NodeVolumes, volumesOn } from './volumes.ts';
export { attemptsOnClaim, attemptsOnNode, failedOsds, hasFailed, type PrepareAttempt } from './attempts.ts';
export { describeDrift, driftOn, rebuildObstacle } from './drift.ts';
export { assign, bayOf, type Claimant } from './assign.ts';
export { canExpand, growthOf, mayHaveGrown, reconfigurationOf } from './reconfigure.ts';
export { failuresNow, finishPrepare, retiredAfter } from './records.ts';
export { guardVolumes, type VolumeFacts } from './volume-guard.ts';
