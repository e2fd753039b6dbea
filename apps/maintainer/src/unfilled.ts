import {
  annotations,
  apps,
  isFinal,
  labels,
  notEnded,
  OsdOperation,
  type OsdRecord,
  ownLabels,
  recordOf,
} from '@spirula/api';
import { type CephOsd, type Crush, lookUp, type OsdMap } from '@spirula/ceph';
import { BareDeployment, type Kube } from '@spirula/kube';
import { isParked, isParkedWeight } from '@spirula/movement';

// An OSD is waiting to be filled if it is parked in Ceph and no operation holds it. Nothing else records that.

export interface OwnOsd {
  record: OsdRecord;
  heldBy?: string;
}

export interface Claims {
  osds: OwnOsd[];
  /** The cluster's running operations, and the Fill operations that were cancelled. */
  operations: OsdOperation[];
}

export async function observeClaims(kube: Kube, namespace: string, cluster: string): Promise<Claims> {
  const [deployments, ...lists] = await Promise.all([
    kube.list(BareDeployment, namespace, ownLabels(cluster, apps.osd)),
    kube.list(OsdOperation, namespace, notEnded),
    kube.list(OsdOperation, namespace, { [labels.action]: 'Fill', [labels.ended]: 'Cancelled' }),
  ]);
  const osds = deployments.flatMap((deployment) => {
    const record = recordOf(deployment);
    return record ? [{ record, heldBy: deployment.metadata.annotations[annotations.heldBy] }] : [];
  });
  return { osds, operations: lists.flat().filter(({ spec }) => spec.cluster === cluster) };
}

/** Whether an operation will fill this OSD, or is the record of a person's wish that it is not filled. */
export function claims({ spec, status }: OsdOperation, { id, uuid, node, disk }: OsdRecord): boolean {
  const isRunning = !isFinal(status.phase);
  if (spec.action === 'CopyAndRemove') {
    const { successors, outcome, disk: named } = status.copy ?? {};
    const isThere = node === spec.with?.node && (spec.with?.device === undefined || disk?.id === named?.id);
    const isMeant = successors ? successors.some((one) => one.uuid === uuid) : isThere;
    return isRunning && outcome !== 'Drained' && isMeant;
  }
  if (spec.action !== 'Fill') return false;
  const { osds = [], uuids } = spec.target;
  const isKept = status.kept?.some((one) => one.uuid === uuid) ?? false;
  if (isRunning) return isKept || (osds.includes(id) && (uuids?.includes(uuid) ?? true));
  return status.phase === 'Cancelled' && (isKept || (uuids?.includes(uuid) ?? false));
}

/** Returns the OSDs that are waiting to be filled, and that none of the operations has a claim to. */
export function unclaimed({ osds, operations }: Claims, map: OsdMap, crush: Crush): CephOsd[] {
  const { byUuid } = lookUp(map);
  return osds
    .flatMap(({ record, heldBy }) => {
      const osd = byUuid.get(record.uuid);
      const isWaiting = osd?.up && osd.in && heldBy === undefined && isParked(osd, crush);
      // An OSD that is being refilled has its CRUSH weight, and so is no successor of a copy.
      const rivals = isParkedWeight(osd?.reweight)
        ? operations.filter(({ spec }) => spec.action === 'Fill')
        : operations;
      return isWaiting && !rivals.some((operation) => claims(operation, record)) ? [osd] : [];
    })
    .toSorted((a, b) => a.id - b.id);
}
