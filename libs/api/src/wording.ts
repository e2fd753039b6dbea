import type { DiskRef, OsdRecord } from './osd.ts';
import type { Target } from './osd-operation.ts';

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** Describes a disk by its path. Use this only for a disk that has just been seen under that path. */
export function describeDisk({ path, serial }: DiskRef): string {
  return serial === undefined ? path : `${path} (serial ${serial})`;
}

/**
 * Describes a disk by its serial or id. Use this for a disk in a stored record and for a message that is kept, because
 * the kernel may later give the disk's path to another disk.
 */
export function identifyDisk({ id, path, serial }: DiskRef): string {
  // The path of a logical volume is safe to show, because its owner chose the name and the name does not change.
  return serial === undefined && path.startsWith('/dev/mapper/') ? path : `the disk ${serial ?? id}`;
}

export function osdNames(ids: number[]): string {
  return ids.map((id) => `osd.${id}`).join(', ');
}

export function osdsAre(ids: number[]): string {
  return `${osdNames(ids)} ${ids.length > 1 ? 'are' : 'is'}`;
}

/** Lists the first `most` names, and says how many more there are. */
export function someOf(names: string[], most = 5): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export function describeBacking({ disk, node, claims }: Pick<OsdRecord, 'disk' | 'node' | 'claims'>): string {
  return disk ? `${identifyDisk(disk)} of ${node}` : `the claim ${claims?.data}`;
}

export function describeTarget({ osds, node, device, deviceSet }: Target, part = 'the surplus of'): string {
  if (osds) return osdNames(osds);
  if (deviceSet !== undefined) return `${part} ${deviceSet}`;
  return device === undefined ? `the node ${node}` : `${node}:${device}`;
}
