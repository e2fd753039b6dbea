import type { Failure, NodeOsd, OsdNode, OsdNodeStatus, Prepare, Retired } from '@spirula/api';
import { retiredAs } from './history.ts';
import { endsWithDisk } from './identity.ts';
import { Inventory, refOf } from './inventory.ts';

// These functions keep an OsdNode's records of retired and failed disks current.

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
