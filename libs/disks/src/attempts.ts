import type { Attempt, DiskRef, OsdNodeStatus } from '@spirula/api';

// A prepare on a node's disks is stored in its OsdNode, and a prepare on PVCs in an annotation of the data claim. This
// file turns both into one model, so that no reader has to know how the provisioner keeps its books.

/** One attempt to make OSDs on a disk, or on the claims of a device set's member. */
export interface PrepareAttempt {
  /** The OSDs that it makes. An OSD with a `keptId` takes the id of one that is being replaced. */
  osds: { uuid: string; keptId?: number }[];
  /** `Refused` means that nothing was written, because the disk or volume was not free. */
  state: 'UnderWay' | 'Prepared' | 'Refused' | 'Failed';
  /** Why it was refused or has failed. */
  message?: string;
  disk?: DiskRef;
}

export const hasFailed = ({ state }: PrepareAttempt): boolean => state === 'Refused' || state === 'Failed';

/** Returns the attempts that an OsdNode remembers, oldest first. */
export function attemptsOnNode({ failures = [], prepare }: OsdNodeStatus): PrepareAttempt[] {
  // An item that has failed moves to `failures` only once its Job has ended. Until then, it counts as under way.
  const items = prepare?.items.filter(({ state }) => state === 'Prepared' || prepare.finishedAt === undefined) ?? [];
  return [
    ...failures.map(({ osds, kind, message, disk }) => ({ osds, state: kind, message, disk })),
    ...items.map(({ osds, state, disk }): PrepareAttempt => ({
      osds,
      state: state === 'Prepared' ? state : 'UnderWay',
      disk,
    })),
  ];
}

/** Returns the attempts that a data claim remembers, oldest first. Of the earlier ones it knows only the uuids. */
export function attemptsOnClaim(last: Attempt | undefined): PrepareAttempt[] {
  if (!last) return [];
  const { undo, uuid, keptId, outcome } = last;
  return [
    ...undo.map((earlier): PrepareAttempt => ({ osds: [{ uuid: earlier }], state: 'Failed' })),
    { osds: [{ uuid, keptId }], state: outcome?.state ?? 'UnderWay', message: outcome?.message },
  ];
}

/** Returns the OSDs of the attempts that have failed. Any of them may still hold an id in Ceph. */
export const failedOsds = (attempts: PrepareAttempt[]): PrepareAttempt['osds'] =>
  attempts.filter(hasFailed).flatMap(({ osds }) => osds);
