import { digestOf, type DiskRef, type FoundOsd, type OsdNodeStatus, type OsdRecord } from '@spirula/api';
import { disksOf } from './find.ts';
import { cephVolumeOf, Inventory } from './inventory.ts';

// A disk's id can change: in a reboot if the disk has no WWN or serial of its own, and when a disk with the same WWN
// and serial arrives. The OSD's label then says which disk is which, and the OSD's record is updated to match.

/**
 * Returns a digest of the question that only the disks' labels can settle: which of the devices that no record accounts
 * for hold the OSDs whose recorded disks are missing. Returns undefined if there is nothing to settle, or if the labels
 * have already been read for the same question.
 */
export function openQuestion(status: OsdNodeStatus, records: OsdRecord[]): string | undefined {
  const inventory = new Inventory(status.inventory ?? []);
  const astray = records.filter((record) => disksOf(record).some(({ id }) => !inventory.withId(id)));
  if (astray.length === 0) return undefined;
  const accounted = new Set([...(status.osds ?? []), ...records].flatMap(disksOf).map(({ id }) => id));
  const unexplained = inventory.openable().filter((device) => {
    if (accounted.has(device.id)) return false;
    if (device.signature !== 'LVM2_member') return device.signature === 'ceph_bluestore';
    // An OSD's logical volumes are not listed until the OSD has activated them.
    const volumes = inventory.childrenOf(device);
    return volumes.length === 0 || volumes.some(cephVolumeOf);
  });
  if (unexplained.length === 0) return undefined;
  const digest = digestOf(JSON.stringify([astray.map(({ uuid }) => uuid), unexplained.map(({ id }) => id)]));
  return digest === status.surveyedFor ? undefined : digest;
}

/** Returns the OSD records whose disks the labels show under other ids, each updated with its present disks. */
export function relabelled(status: OsdNodeStatus, records: OsdRecord[], found: FoundOsd[]): OsdRecord[] {
  const inventory = new Inventory(status.inventory ?? []);
  const current = (recorded?: DiskRef, seen?: DiskRef): DiskRef | undefined =>
    recorded && seen && !inventory.withId(recorded.id) && inventory.withId(seen.id) ? seen : recorded;
  return records.flatMap((record) => {
    const seen = found.find(({ uuid }) => uuid === record.uuid);
    // If two disks have a raw OSD's label, one of them is a copy, and nothing says which.
    if (!seen || (seen.mode === 'raw' && seen.unsupported !== undefined)) return [];
    const [disk, metadataDisk] = [current(record.disk, seen.disk), current(record.metadataDisk, seen.metadataDisk)];
    const walDisk = current(record.walDisk, seen.walDisk);
    const isSame = disk === record.disk && metadataDisk === record.metadataDisk && walDisk === record.walDisk;
    return isSame ? [] : [{ ...record, disk, metadataDisk, walDisk }];
  });
}
