import {
  annotations,
  type Device,
  type Disposition,
  dispositionOf,
  type Failure,
  type NodeOsd,
  type OsdNode,
  type OsdNodeStatus,
  OsdRecord,
  type Prepare,
  recordOf,
  type Retired,
  type ReconcileStatus,
} from '@spirula/api';
import { lookUp, type OsdMap } from '@spirula/ceph';
import { Inventory, endsWithDisk, refOf, retiredAs } from '@spirula/disks';
import type { BareDeployment } from '@spirula/kube';
import { type OsdFacts, stateOf } from '../running.ts';
import { bayOf } from './assign.ts';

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

/**
 * Returns the updated list of retired disks. A disk is added only at the moment its OSD is first seen destroyed, so
 * `spirula disks reuse` can take it off the list again while the OSD's id is still kept.
 */
export function retiredAfter(status: OsdNodeStatus, osds: NodeOsd[]): Retired[] {
  const { retired = [], osds: before = [] } = status;
  const isNews = ({ uuid }: NodeOsd): boolean => !before.some((old) => old.uuid === uuid && old.state === 'Destroyed');
  const isReplaced = ({ state, fate = 'SwapData' }: NodeOsd): boolean => state === 'Destroyed' && fate === 'SwapData';
  const replaced = osds
    .filter((osd) => isReplaced(osd) && isNews(osd))
    .flatMap(({ disk }) => (disk && endsWithDisk(disk.id) ? [disk] : []));
  // A retired disk's last known size distinguishes it from a successor with the same serial. The size at prepare time
  // will not do, because a virtual disk may have grown since.
  const sized = [...retired, ...replaced].map((disk) => {
    const sizeBytes = osds.find((osd) => isReplaced(osd) && osd.disk?.id === disk.id)?.bay?.sizeBytes;
    return sizeBytes ? { ...disk, sizeBytes } : disk;
  });
  // Once such a successor has an OSD, the disk id belongs to the successor. The old entry is dropped, so that the
  // successor can be retired in its turn.
  const inventory = new Inventory(status.inventory ?? []);
  const isSuperseded = (disk: Retired): boolean =>
    osds.some((osd) => osd.state === 'Up' && osd.disk?.id === disk.id) &&
    inventory.withId(disk.id) !== undefined &&
    retiredAs(disk, inventory).length === 0;
  return [...new Map(sized.map((disk) => [disk.id, disk])).values()].filter((disk) => !isSuperseded(disk));
}

/**
 * Returns the recorded failures with current disk ids. A failure whose leftovers must still be undone follows its disk
 * to a new id. Leftovers are erased by OSD uuid, so a wrong match erases nothing. Consent to overwrite is not carried
 * over to the new id.
 */
export function failuresNow({ failures = [], inventory: devices = [] }: OsdNodeStatus): Failure[] {
  const inventory = new Inventory(devices);
  return failures.map((failure) => {
    const [only, second] = failure.dirty ? inventory.mayBe(failure.disk) : [];
    if (!only || second || failures.some(({ disk }) => disk.id === only.id)) return failure;
    return { ...failure, disk: refOf(only), overwrite: undefined };
  });
}

const maxRemembered = 64;

/** Closes a prepare whose Job will do no more, and moves what went wrong into the list of failures. */
export function finishPrepare(
  { status }: OsdNode,
  prepare: Prepare,
  cause: string,
  now: Date,
): { prepare: Prepare; failures: Failure[] } {
  const failures = new Map((status.failures ?? []).map((failure) => [failure.disk.id, failure]));
  const items = prepare.items.map((item) => {
    const { disk, state } = item;
    if (state === 'Withdrawn') return item;
    const earlier = failures.get(disk.id);
    failures.delete(disk.id);
    if (state === 'Prepared') return item;

    const message =
      item.message ?? `the Job ended before it ${state === 'Pending' ? 'reached' : 'finished'} this disk (${cause})`;
    const kind = state === 'Refused' ? 'Refused' : 'Failed';
    const wrote = state === 'Writing' || state === 'Failed';
    failures.set(disk.id, {
      disk,
      metadataDisk: item.metadataDisk,
      kind,
      message,
      log: item.log,
      passing: item.passing,
      at: now.toISOString(),
      count: (earlier?.count ?? 0) + 1,
      probedAt: status.inventory?.find(({ id }) => id === disk.id)?.probedAt,
      osds: [...(earlier?.dirty ? earlier.osds : []), ...(wrote ? item.osds : [])].slice(-maxRemembered),
      dirty: wrote ? item.undone !== true : (earlier?.dirty ?? false),
      // Consent to overwrite covered what the disk held, so it ends if the disk turns out to hold something else.
      overwrite: kind === 'Refused' && !item.passing ? undefined : earlier?.overwrite,
    });
    return { ...item, state: kind, message } as const;
  });
  return { prepare: { ...prepare, items, finishedAt: now.toISOString() }, failures: [...failures.values()] };
}
