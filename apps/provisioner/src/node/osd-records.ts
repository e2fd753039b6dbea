import {
  annotations,
  type Device,
  type Disposition,
  dispositionOf,
  type NodeOsd,
  type OsdNode,
  type OsdNodeStatus,
  OsdRecord,
  recordOf,
  type ReconcileStatus,
} from '@spirula/api';
import { lookUp, type OsdMap } from '@spirula/ceph';
import { bayOf } from '@spirula/disks';
import type { BareDeployment } from '@spirula/kube';
import { type OsdFacts, stateOf } from '../running.ts';

/**
 * Returns the records of a node's OSDs, merged from its last prepare and from `known`, which holds the records in its
 * Deployments and its OsdNode. Each of these sources can restore the others.
 */
export function recordsOf(node: OsdNode, hostname: string, known: OsdRecord[], map: OsdMap): OsdRecord[] {
  const { prepare } = node.status;
  const { byUuid } = lookUp(map);
  const prepared = (prepare?.items ?? [])
    .filter(({ state }) => state === 'Prepared')
    .flatMap((item) =>
      item.osds.map(({ uuid }) => ({
        ...item,
        uuid,
        id: byUuid.get(uuid)?.id,
        fsid: map.fsid,
        node: node.spec.node,
        hostname,
      })),
    )
    .filter(({ id }) => id !== undefined);
  const all = [...known, ...prepared].map((one) => OsdRecord.parse(one));
  // If several records have the same id, the OSD map says which of them has that id now.
  return [...Map.groupBy(all, ({ id }) => id).values()]
    .flatMap((rivals) => rivals.find(({ id, uuid }) => byUuid.get(uuid)?.id === id) ?? rivals[0] ?? [])
    .toSorted((a, b) => a.id - b.id);
}

export function holdOn(
  node: OsdNode,
  record: OsdRecord,
  deployment: BareDeployment | undefined,
): { heldBy?: string; fate?: Disposition } {
  if (deployment)
    return { heldBy: deployment.metadata.annotations[annotations.heldBy], fate: dispositionOf(deployment) };
  const { heldBy, fate, uuid } = node.status.osds?.find(({ id }) => id === record.id) ?? {};
  // Guard: the OSD that takes a kept id inherits the hold, but not the disposition.
  const isSameOsd = uuid === record.uuid;
  return { heldBy, fate: isSameOsd ? fate : undefined };
}

/** An OSD that is gone from Ceph is forgotten once its Deployment is gone too. */
export function isForgotten(osd: OsdFacts): boolean {
  const state = stateOf(osd);
  const deployed = osd.deployment !== undefined && recordOf(osd.deployment)?.uuid === osd.record.uuid;
  return !deployed && (state === 'Orphaned' || (state === 'Destroyed' && osd.heldBy === undefined));
}

export function entryOf(osd: OsdFacts, reconcileStatus: ReconcileStatus | undefined, before: OsdNodeStatus): NodeOsd {
  const { record, ceph, heldBy, fate } = osd;
  const state = stateOf(osd);
  const remembered = before.osds?.find(({ uuid }) => uuid === record.uuid)?.bay;
  // The bay is refreshed only while the OSD is up, or if none is recorded. A dying disk can lose its links and its
  // size, and the successor of a pulled disk can have the same disk id.
  const isSound = ({ id, offline }: Device): boolean => id === record.disk?.id && !offline;
  const device = state === 'Up' || !remembered ? before.inventory?.find(isSound) : undefined;
  return {
    ...record,
    state,
    in: ceph?.uuid === record.uuid && ceph.in,
    heldBy,
    fate,
    bay: device ? { link: bayOf(device), sizeBytes: device.sizeBytes, slot: device.slot } : remembered,
    message: reconcileStatus && `${reconcileStatus.message} ${reconcileStatus.next}`,
  };
}
