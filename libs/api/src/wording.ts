import type { DiskRef } from './osd.ts';

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

export function describeDisk({ path, serial }: DiskRef): string {
  return serial === undefined ? path : `${path} (serial ${serial})`;
}

export function osdNames(ids: number[]): string {
  return ids.map((id) => `osd.${id}`).join(', ');
}
