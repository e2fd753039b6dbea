import {
  type Device,
  type DiskRef,
  type Failure,
  type NodeOsd,
  type OsdNodeStatus,
  type OsdRecord,
  type Retired,
} from '@spirula/api';
import { diskArgument } from './find.ts';
import { namesHardware } from './identity.ts';
import { Inventory } from './inventory.ts';

/** What Spirula remembers about a node's disks, beyond what udev shows. */
export interface History {
  osds: OsdRecord[];
  /** How many OSDs will want a database: those that are being replaced, and those that have yet to be rebuilt for one. */
  keptDatabases?: number;
  /** Disks that must not be taken now, with the reason, by id. */
  barred: ReadonlyMap<string, string>;
  /** Disks that look used only because of a failed attempt, which the next Job removes. */
  reclaimable: ReadonlySet<string>;
  /** The disks that operations copy to, by id, each with the id of the disk that it is to replace. */
  successors?: ReadonlyMap<string, string | undefined>;
  /** The OSD uuids of those failed attempts. */
  leftovers: ReadonlySet<string>;
}

export const noHistory: History = { osds: [], barred: new Map(), reclaimable: new Set(), leftovers: new Set() };

/** Returns when a failed disk is tried again: after 10 s, then three times as long each time, up to an hour. */
export function retryAt({ at, count }: Pick<Failure, 'at' | 'count'>): number {
  return Date.parse(at) + Math.min(10_000 * 3 ** (count - 1), 3_600_000);
}

export const isRetried = ({ kind, passing }: Failure): boolean =>
  kind === 'Failed' ||
  // Guard: a disk that was refused for a passing cause is tried again.
  passing === true;

/** The words in which a prepare Job refuses a device that has no signature and does not read as empty. */
export const unknownContent = 'holds data in an unknown format';

/** Returns the device that a prepare Job refused for its unknown content, which a person may allow it to overwrite. */
export function awaitingConsent({ kind, message, passing, disk, metadataDisk }: Failure): DiskRef | undefined {
  if (kind !== 'Refused' || !message.includes(unknownContent)) return undefined;
  return passing ? metadataDisk : disk;
}

/**
 * Returns the devices that may be a retired disk. A hypervisor or a USB bridge gives each disk the serial of its slot,
 * so for a disk without a WWN, a different size means a different disk. For a disk without a serial too, a different
 * attachment means a different disk. A removed disk stays removed even if it is resized or plugged in again.
 */
export function retiredAs(disk: Retired, inventory: Inventory): Device[] {
  if (!disk.removed && !namesHardware(disk.id)) return inventory.mayBe(disk).filter(({ id }) => id === disk.id);
  const goesBySize = !disk.removed && disk.id.startsWith('serial:');
  const isSuccessor = ({ sizeBytes }: Device): boolean =>
    goesBySize && Boolean(sizeBytes && disk.sizeBytes) && sizeBytes !== disk.sizeBytes;
  return inventory.mayBe(disk).filter((device) => !isSuccessor(device));
}

/** Derives the History from a node's status. `node` is the node's name, for the commands that the reasons advise. */
export function historyOf(status: OsdNodeStatus, now: number, node = 'NODE'): History {
  const { osds = [], failures = [], retired = [] } = status;
  const inventory = new Inventory(status.inventory ?? []);
  const reuse = (disk: DiskRef): string => `"spirula disks reuse ${diskArgument(status, node, disk)}"`;
  const barred = new Map<string, string>();
  for (const failure of failures) {
    const device = inventory.withId(failure.disk.id);
    const reason = device && stillBarred(failure, device, now);
    const unknown = awaitingConsent(failure);
    if (reason)
      barred.set(device.id, unknown ? `${reason}; if nothing needs that data, run ${reuse(unknown)}` : reason);
  }
  for (const disk of retired) {
    const past = disk.forgotten ? "blank when this node's records were lost" : disk.removed ? 'removed' : 'replaced';
    for (const device of retiredAs(disk, inventory)) {
      const doubt =
        device.id === disk.id && device.id.startsWith('wwn:') ? '' : ' (or cannot be told from one that was)';
      barred.set(device.id, `it was ${past}${doubt}, and is not taken again until ${reuse(device)}`);
    }
  }
  const dirty = failures.filter((failure) => failure.dirty);
  return {
    osds: osds.filter(({ state }) => state !== 'Destroyed'),
    keptDatabases: Math.round(osds.filter(wantsDatabase).reduce((sum, osd) => sum + successorsOf(osd), 0)),
    barred,
    reclaimable: new Set(dirty.map(({ disk }) => disk.id)),
    leftovers: new Set(dirty.flatMap((failure) => failure.osds.map(({ uuid }) => uuid))),
  };
}

function wantsDatabase({ state, metadataDisk, fate, drift = [] }: NodeOsd): boolean {
  if (fate === 'Remove') return false;
  const moving = drift.find(({ setting }) => setting === 'metadataDevice');
  return moving ? moving.wants !== undefined : state === 'Destroyed' && metadataDisk !== undefined;
}

/** How many OSDs a rebuild makes for each one that the disk has now. */
function successorsOf({ drift = [] }: NodeOsd): number {
  const { has = 1, wants = 1 } = drift.find(({ setting }) => setting === 'osdsPerDevice') ?? {};
  return Number(wants) / Number(has);
}

function stillBarred(failure: Failure, device: Device, now: number): string | undefined {
  if (failure.retry) return undefined;
  if (!isRetried(failure))
    return failure.probedAt === device.probedAt ? `the prepare Job refused it: ${failure.message}` : undefined;
  const at = retryAt(failure);
  return now < at
    ? `its prepare failed (${failure.message}); the next try is at ${new Date(at).toISOString()}`
    : undefined;
}
