import { existsSync } from 'node:fs';
import { rm, stat, symlink } from 'node:fs/promises';
import type { OsdRecord } from '@spirula/api';
import { run } from '@spirula/runtime/exec';
import { mappings, mappingsOf } from './mappings.ts';

/**
 * Points the OSD's block links at the kernel's names for its mappings (/dev/dm-N), and returns those paths. The names
 * under /dev/mapper disappear as soon as a deferred removal is requested.
 */
export async function linkToMappings(links: string[], osd: OsdRecord): Promise<string[]> {
  const { crypt, block } = mappingsOf(await mappings(), osd);
  const byNumber = new Map<number, string>();
  for (const { kernelName } of [...crypt, ...block])
    byNumber.set((await stat(`/dev/${kernelName}`)).rdev, `/dev/${kernelName}`);
  const held = [];
  for (const link of links) {
    const path = existsSync(link) ? byNumber.get((await stat(link)).rdev) : undefined;
    if (path === undefined) continue;
    await rm(link);
    await symlink(path, link);
    await run(['chown', 'ceph:ceph', path]);
    held.push(path);
  }
  return held;
}

/**
 * Returns a command prefix that makes the kernel remove these mappings when the command ends, however it ends. A
 * portable OSD's next pod may be on another node, and a mapping left here would keep the key in memory and the volume
 * busy.
 */
export function closingWith(devices: string[]): string[] {
  const steps = devices.map((device, index) => `exec ${3 + index}< ${device}; dmsetup remove --deferred ${device}; `);
  return steps.length === 0 ? [] : ['sh', '-ec', `${steps.join('')}exec "$@"`, 'sh'];
}
