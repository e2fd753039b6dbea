import type { Backup } from '../src/backup.ts';
import type { Note } from '../src/notes.ts';

export const day = (number: number): Date => new Date(Date.UTC(2026, 0, number));

/** A sound backup of the claim shop/db in the cluster "here", made on that day of January. */
export function backupOn(number: number, more: Partial<Backup> = {}): Backup {
  return {
    id: `${more.uid ?? 'db'}-${number}`,
    time: day(number),
    format: '1',
    claim: 'shop/db',
    uid: 'db',
    fsid: 'here',
    clusterId: 'rook-ceph',
    storageClass: 'block',
    volumeMode: 'Filesystem',
    accessModes: 'ReadWriteOnce',
    fsType: 'ext4',
    encrypted: 'false',
    image: 'block/csi-vol-db',
    snapshot: `spirula-${number}`,
    size: 1000,
    bytes: 100,
    layers: 1,
    protected: false,
    rewritten: false,
    damaged: false,
    ...more,
  };
}

export const noteOn = (number: number, event: Note['event'], uid = 'db'): Note => ({
  id: `${uid}-${event}-${number}`,
  time: day(number),
  uid,
  event,
});
