import { digestOf, type DiskRef, type FoundOsd, type OsdNodeStatus, type OsdRecord } from '@spirula/api';
import { disksOf } from './find.ts';
import { cephVolumeOf, Inventory } from './inventory.ts';

// A disk's id can change: in a reboot if it has no WWN or serial of its own, and when a look-alike arrives.
// The OSD's label then says which disk is which, and its record follows.

/**
 * A digest of what only the labels can settle: which of the devices that no record accounts for hold the OSDs whose
 * recorded disks are not there. Undefined if there is nothing to settle, or if the labels have been read for just that.
 */
export function openQuestion(status: OsdNodeStatus, records: OsdRecord[]): string | undefined {
  const inventory = new Inventory(status.inventory ?? []);
  const astray = records.filter((record) => disksOf(record).some(({ id }) => !inventory.withId(id)));
  if (astray.length === 0) return undefined;
  const accounted = new Set([...(status.osds ?? []), ...records].flatMap(disksOf).map(({ id }) => id));
  const unexplained = inventory.openable().filter((device) => {
    if (accounted.has(device.id)) return false;
    if (device.signature !== 'LVM2_member') return device.signature === 'ceph_bluestore';
    // An OSD's volumes are not listed until it has activated them.
    const volumes = inventory.childrenOf(device);
    return volumes.length === 0 || volumes.some(cephVolumeOf);
  });
  if (unexplained.length === 0) return undefined;
  const digest = digestOf(JSON.stringify([astray.map(({ uuid }) => uuid), unexplained.map(({ id }) => id)]));
  return digest === status.surveyedFor ? undefined : digest;
}

/** The records whose disks the labels show under other ids, each with the disks that it has now. */
export function relabelled(status: OsdNodeStatus, records: OsdRecord[], found: FoundOsd[]): OsdRecord[] {
  const inventory = new Inventory(status.inventory ?? []);
  const current = (recorded?: DiskRef, seen?: DiskRef): DiskRef | undefined =>
    recorded && seen && !inventory.withId(recorded.id) && inventory.withId(seen.id) ? seen : recorded;
  return records.flatMap((record) => {
    const seen = found.find(({ uuid }) => uuid === record.uuid);
    // Where two disks have its label, one is a copy, and nothing says which.
    if (!seen || (seen.mode === 'raw' && seen.unsupported !== undefined)) return [];
    const [disk, metadataDisk] = [current(record.disk, seen.disk), current(record.metadataDisk, seen.metadataDisk)];
    const walDisk = current(record.walDisk, seen.walDisk);
    const isSame = disk === record.disk && metadataDisk === record.metadataDisk && walDisk === record.walDisk;
    return isSame ? [] : [{ ...record, disk, metadataDisk, walDisk }];
  });
}
