import { type Device, type LocalVolume, reconciling, stalled, type ReconcileStatus } from '@spirula/api';
import { Inventory } from './inventory.ts';
import type { NodePlan } from './plan.ts';
import { judgeVolumes, type NodeVolumes } from './volumes.ts';

/** A node's volumes, or why they could not be read. */
export type VolumeFacts = NodeVolumes | { error: string };

export interface VolumeGuard {
  /** The disks that are left to workloads, as a map from disk id to the reason. */
  barred: Map<string, string>;
  /** The local volumes whose paths udev does not know. The prepare Job must resolve those paths on the node. */
  unresolved: LocalVolume[];
  /** This is set while a disk is left alone only because it is not known whether the disk is a volume. */
  reconcileStatus?: ReconcileStatus;
}

/**
 * Says which disks to leave alone because they are, or may be, PersistentVolumes. `plan` is what would be done if the
 * node had no volumes.
 */
export function guardVolumes(volumes: VolumeFacts, devices: Device[], plan: NodePlan): VolumeGuard {
  // Every unused disk is checked, and not only those that the plan takes, because leaving one disk out can make room
  // for another disk's database.
  const unused = plan.disks.filter(({ existing }) => existing.length === 0);
  if ('error' in volumes) {
    return {
      barred: new Map(unused.map(({ device }) => [device.id, 'it is not known whether it is a PersistentVolume'])),
      unresolved: [],
      reconcileStatus: stalled(
        'VolumesUnknown',
        `No disk is prepared, because the PersistentVolumes and VolumeAttachments cannot be read: ${volumes.error}`,
        '"spirula doctor" checks that the provisioner may list them.',
      ),
    };
  }
  const inventory = new Inventory(devices);
  const { owned, doubtful, unresolved } = judgeVolumes(volumes, inventory);
  // A disk that the spec names by its own link cannot be a volume that is being attached, since a new volume cannot
  // have a link that the spec names already.
  const named = plan.disks.flatMap(({ create }) => create?.overwrite ?? []);
  const waiting = unused.flatMap(({ device, use }) => {
    const reason = doubtful.get(device.id);
    const isOpen = !owned.has(device.id) && !named.includes(device.id) && inventory.obstacle(device, 0) === undefined;
    return reason !== undefined && isOpen ? [{ device, use, reason }] : [];
  });
  const wanted = waiting.find(({ use }) => use !== 'skip');
  return {
    barred: new Map([...waiting.map(({ device, reason }) => [device.id, reason] as const), ...owned]),
    unresolved,
    reconcileStatus:
      wanted &&
      reconciling(
        'WaitingForAttachment',
        `${wanted.device.path} is not taken yet: ${wanted.reason}.`,
        'If "kubectl get volumeattachments" shows that one stuck, mend it, or list the disk by its by-id link.',
      ),
  };
}
