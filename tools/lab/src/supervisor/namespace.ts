import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { gateway, serviceRange } from '../addresses.ts';
import type { Parts } from '../build/parts.ts';
import { rootMount } from '../enter.ts';
import { inside, reefRoot, repository, state } from '../paths.ts';
import { inRoot } from './processes.ts';

/** Assembles the lab's file system and network. All of it ends with the namespace. */
export async function prepareNamespace(parts: Parts): Promise<void> {
  for (const folder of ['root', 'ceph/etc', 'kube', 'share/disks'])
    await mkdir(join(state, folder), { recursive: true });
  const mount = (target: string, ...how: string[]): Promise<string> => run(['mount', ...how, join(rootMount, target)]);
  await mount('/', '--bind', '-o', 'ro', parts.root);
  await mount(inside.parts, '--bind', '-o', 'ro', parts.guest);
  await mount(inside.repository, '--bind', repository);
  await mount(inside.state, '--bind', state);
  await mount('/etc/ceph', '--bind', join(state, 'ceph/etc'));
  await mount('/dev/net/tun', '--bind', '/dev/net/tun');
  await mount('/proc', '-t', 'proc', 'proc');
  // The guests' memory lives in /dev/shm. Huge pages spare the host a page fault for every 4 KiB that they first touch.
  const pages = existsSync('/sys/kernel/mm/transparent_hugepage') ? ',huge=always' : '';
  await mount('/dev/shm', '-t', 'tmpfs', '-o', `size=16G${pages}`, 'tmpfs');
  for (const folder of ['/tmp', '/run', '/var/log', '/var/tmp', '/var/lib/containers'])
    await mount(folder, '-t', 'tmpfs', '-o', 'size=16G', 'tmpfs');
  await inRoot('mkdir', '/run/ceph', '/var/log/ceph');
  if (parts.reef !== undefined) {
    await mount(reefRoot, '--bind', '-o', 'ro', parts.reef);
    for (const folder of [inside.state, '/etc/ceph', '/proc', '/tmp', '/run', '/var/log'])
      await mount(join(reefRoot, folder), '--bind', join(rootMount, folder));
  }

  await inRoot('ip', 'link', 'set', 'lo', 'up');
  // A bridge otherwise takes its address from its ports, and changes it when a node stops.
  await inRoot('ip', 'link', 'add', 'br0', 'address', '02:00:00:00:00:01', 'type', 'bridge');
  await inRoot('ip', 'address', 'add', `${gateway}/24`, 'dev', 'br0');
  await inRoot('ip', 'link', 'set', 'br0', 'up');
  await inRoot('ip', 'route', 'add', serviceRange, 'dev', 'br0');
  await writeFile('/proc/sys/net/ipv4/ip_forward', '1');
}
