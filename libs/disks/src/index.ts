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
export { GiB, parseQuantity } from './quantity.ts';
export type { DeviceSet, Template } from './spec/device-sets.ts';
export type { LogCollector } from './spec/log-collector.ts';
export { Attachment, attachmentsOf, multusAnnotation } from './spec/network.ts';
export { nextRotation, type Vault } from './spec/security.ts';
export type { Placement, Resources } from './spec/pods.ts';
export type { Selection } from './spec/selection.ts';
export { isMap, nearestOf } from './spec/reader.ts';
export { dig, pinsOldCipher, rookDefaults, rookHazards, rookStorage } from './spec/rook.ts';
export { allErrors, describeFindings, readSettings, type Settings } from './spec/settings.ts';
export { crushLocation, hostnameLabel, lowestDomain } from './topology.ts';
export { droppedNodes, isInSpec } from './dropped.ts';
export { ambiguityOf, diskArgument, disksOf, findDisk, knownIds, osdsOn, unconfirmedDisks } from './find.ts';
export type { Policy } from './spec/policy.ts';
export { pattern } from './spec/scalars.ts';
export { describePresentDisk, nameDisk, presentDevice, swapAdvice, swappedDisk } from './whereabouts.ts';
export { judgeVolumes, type NodeVolumes, volumesOn } from './volumes.ts';
