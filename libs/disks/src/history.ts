import type { Device, Failure, OsdNodeStatus, OsdRecord } from '@spirula/api';

/** What Spirula remembers about a node's disks, beyond what udev shows. */
export interface History {
  osds: OsdRecord[];
  /** How many OSDs that are being replaced will want a database again. */
  keptDatabases?: number;
  /** Disks that must not be taken now, with the reason, by id. */
  barred: ReadonlyMap<string, string>;
  /** Disks that look used only because of a failed attempt, which the next Job removes. */
  reclaimable: ReadonlySet<string>;
  /** The uuids of those attempts. */
  leftovers: ReadonlySet<string>;
}

export const noHistory: History = { osds: [], barred: new Map(), reclaimable: new Set(), leftovers: new Set() };

/** When a disk that failed is tried again: after 10 s, then three times as long each time, up to an hour. */
export function retryAt({ at, count }: Pick<Failure, 'at' | 'count'>): number {
  return Date.parse(at) + Math.min(10_000 * 3 ** (count - 1), 3_600_000);
}

export const isRetried = ({ kind, passing }: Failure): boolean => kind === 'Failed' || passing === true;

export function historyOf(status: OsdNodeStatus, now: number): History {
  const { osds = [], failures = [], retired = [], inventory = [] } = status;
  const barred = new Map<string, string>();
  for (const failure of failures) {
    const device = inventory.find(({ id }) => id === failure.disk.id);
    const reason = device && stillBarred(failure, device, now);
    if (reason) barred.set(failure.disk.id, reason);
  }
  for (const { id, removed, forgotten } of retired) {
    const past = forgotten ? "blank when this node's records were lost" : removed ? 'removed' : 'replaced';
    barred.set(id, `it was ${past}, and is not taken again until "spirula disks reuse"`);
  }
  const dirty = failures.filter((failure) => failure.dirty);
  return {
    osds: osds.filter(({ state }) => state !== 'Destroyed'),
    keptDatabases: osds.filter(
      ({ state, metadataDisk, fate }) => state === 'Destroyed' && metadataDisk && fate !== 'Remove',
    ).length,
    barred,
    reclaimable: new Set(dirty.map(({ disk }) => disk.id)),
    leftovers: new Set(dirty.flatMap((failure) => failure.osds.map(({ uuid }) => uuid))),
  };
}

function stillBarred(failure: Failure, device: Device, now: number): string | undefined {
  if (!isRetried(failure))
    return failure.probedAt === device.probedAt ? `the prepare Job refused it: ${failure.message}` : undefined;
  const at = retryAt(failure);
  return now < at
    ? `its prepare failed (${failure.message}); the next try is at ${new Date(at).toISOString()}`
    : undefined;
}
