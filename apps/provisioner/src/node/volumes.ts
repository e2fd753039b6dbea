import { type Device, type LocalVolume, reconciling, stalled, type ReconcileStatus } from '@spirula/api';
import { Inventory, judgeVolumes, type NodePlan, type NodeVolumes } from '@spirula/disks';

/** A node's volumes, or why they could not be read. */
export type VolumeFacts = NodeVolumes | { error: string };

export interface VolumeGuard {
  /** The disks that are left to workloads, with the reason, by id. */
  barred: Map<string, string>;
  /** The paths that the prepare Job must follow on the node. */
  unresolved: LocalVolume[];
  /** Set while a disk is left alone only for want of an answer. */
  reconcileStatus?: ReconcileStatus;
}

/** Says which disks to leave to Kubernetes' volumes. `plan` is what would be done if there were none. */
export function guardVolumes(volumes: VolumeFacts, devices: Device[], plan: NodePlan): VolumeGuard {
  // Not only those that the plan takes: leaving one disk out can make room for another's database.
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
  // A new volume cannot have a link that the spec names already.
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
