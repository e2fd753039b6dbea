import {
  annotations,
  type DiskRef,
  type Failure,
  type NodeOsd,
  type OsdNode,
  OsdRecord,
  type Prepare,
  recordOf,
  type Standing,
} from '@spirula/api';
import type { OsdMap } from '@spirula/ceph';
import { namesHardware } from '@spirula/disks';
import type { Deployment } from '@spirula/kube';
import { type OsdFacts, stateOf } from '../running.ts';

/** A node's OSDs, from its last prepare and those that its Deployments and its OsdNode know. Each can restore the others. */
export function recordsOf(node: OsdNode, hostname: string, known: OsdRecord[], map: OsdMap): OsdRecord[] {
  const { prepare } = node.status;
  const ids = new Map(map.osds.map(({ uuid, id }) => [uuid, id]));
  const prepared = (prepare?.items ?? [])
    .filter(({ state }) => state === 'Prepared')
    .flatMap((item) =>
      item.osds.map(({ uuid }) => ({
        ...item,
        uuid,
        id: ids.get(uuid),
        fsid: map.fsid,
        node: node.spec.node,
        hostname,
      })),
    )
    .filter(({ id }) => id !== undefined);
  const all = [...known, ...prepared].map((one) => OsdRecord.parse(one));
  // Where several have had one id, Ceph says which of them has it now.
  return [...Map.groupBy(all, ({ id }) => id).values()]
    .flatMap((rivals) => rivals.find(({ id, uuid }) => ids.get(uuid) === id) ?? rivals[0] ?? [])
    .toSorted((a, b) => a.id - b.id);
}

export function holderOf(node: OsdNode, record: OsdRecord, deployment: Deployment | undefined): string | undefined {
  if (deployment) return deployment.metadata.annotations[annotations.heldBy];
  return node.status.osds?.find(({ id }) => id === record.id)?.heldBy;
}

/** An OSD that is gone from Ceph is forgotten once its Deployment is gone too. */
export function isForgotten(osd: OsdFacts): boolean {
  const state = stateOf(osd);
  const deployed = osd.deployment !== undefined && recordOf(osd.deployment)?.uuid === osd.record.uuid;
  return !deployed && (state === 'Orphaned' || (state === 'Destroyed' && osd.heldBy === undefined));
}

export function entryOf(osd: OsdFacts, standing: Standing | undefined): NodeOsd {
  const message = standing && `${standing.message} ${standing.next}`;
  return {
    ...osd.record,
    state: stateOf(osd),
    in: osd.ceph?.uuid === osd.record.uuid && osd.ceph.in,
    heldBy: osd.heldBy,
    message,
  };
}

export function retiredAfter(retired: DiskRef[], osds: NodeOsd[]): DiskRef[] {
  // A disk known only by its place shares its id with its successor. Its signature alone protects it.
  const destroyed = osds.flatMap(({ state, disk }) =>
    state === 'Destroyed' && disk && namesHardware(disk.id) ? [disk] : [],
  );
  return [...new Map([...retired, ...destroyed].map((disk) => [disk.id, disk])).values()];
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
      kind,
      message,
      log: item.log,
      at: now.toISOString(),
      count: (earlier?.count ?? 0) + 1,
      probedAt: status.inventory?.find(({ id }) => id === disk.id)?.probedAt,
      osds: [...(earlier?.dirty ? earlier.osds : []), ...(wrote ? item.osds : [])].slice(-maxRemembered),
      dirty: wrote ? item.undone !== true : (earlier?.dirty ?? false),
    });
    return { ...item, state: kind, message } as const;
  });
  return { prepare: { ...prepare, items, finishedAt: now.toISOString() }, failures: [...failures.values()] };
}
