import { digestOf, isFinal, isPaused, type OsdCluster, type OsdOperation, type OsdOperationSpec } from '@spirula/api';

export interface RequestFacts {
  cluster: OsdCluster;
  epoch: number;
  operations: OsdOperation[];
  /** The OSDs that are waiting to be filled, and that no operation has a claim to. */
  unfilled: { id: number; uuid: string }[];
  /** The OSDs that do not use all of an enlarged disk, and that have had no operation for that. */
  grown: { id: number; uuid: string; name: string }[];
}

export type RequestStep =
  | { kind: 'done' }
  | { kind: 'create'; name: string; spec: Omit<OsdOperationSpec, 'cluster'> }
  /** The Fill that is running takes in the new OSDs. */
  | { kind: 'hint'; name: string };

/** There is one operation for each size of a disk, so one that failed or was cancelled is not made again. */
export const growthName = (id: number, uuid: string, diskBytes: number): string =>
  `grow-osd-${id}-${digestOf(`${uuid}/${diskBytes}`).slice(0, 8)}`;

/** Returns the next operation that Spirula asks for by itself. The function is pure. */
export function decideRequest({ cluster, epoch, operations, unfilled, grown }: RequestFacts): RequestStep {
  const growing = grown.find(({ id }) => !isPaused(cluster, id));
  if (growing) {
    const { id, uuid, name } = growing;
    return {
      kind: 'create',
      name,
      spec: { action: 'Reconfigure', target: { osds: [id], uuids: [uuid] }, growOnly: true },
    };
  }
  // A target has room for 256 OSDs. The operation takes in the others by itself.
  const first = unfilled.filter(({ id }) => !isPaused(cluster, id)).slice(0, 256);
  if (first.length === 0) return { kind: 'done' };
  const gathering = operations.find(({ spec, status }) => spec.gather && !isFinal(status.phase));
  if (gathering) return { kind: 'hint', name: gathering.metadata.name };
  const target = { osds: first.map(({ id }) => id), uuids: first.map(({ uuid }) => uuid) };
  return { kind: 'create', name: `fill-osd-${first[0]?.id}-${epoch}`, spec: { action: 'Fill', target, gather: true } };
}
