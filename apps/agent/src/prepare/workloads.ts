import { lstat, readlink, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { agentPaths, type Device, type LocalVolume } from '@spirula/api';
import { Inventory } from '@spirula/disks';
import { messageOf } from '@spirula/runtime/errors';
import { run } from '@spirula/runtime/exec';
import { scanDevices } from '../devices.ts';
import { PassingRefusal, Refusal } from './free.ts';

/** The most symbolic links to follow in one path, which is also the kernel's limit. */
const mostLinks = 40;

/**
 * Resolves the symbolic links in a path of the node, whose root is mounted at `root`. The kernel cannot do this, since
 * it would look for a link's absolute target in this container.
 */
async function follow(root: string, path: string): Promise<string> {
  const pending = path.split('/');
  let [at, links] = ['/', 0];
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    at = join(at, name);
    if (!(await lstat(join(root, at))).isSymbolicLink()) continue;
    if (++links > mostLinks) throw Object.assign(new Error(`${path} has too many links`), { code: 'ELOOP' });
    const target = await readlink(join(root, at));
    pending.unshift(...target.split('/'));
    at = target.startsWith('/') ? '/' : dirname(at);
  }
  return join(root, at);
}

/** Returns a key that is the same for every path to one device or file. */
async function identityOf(path: string): Promise<string> {
  const found = await stat(path);
  return found.isBlockDevice() ? String(found.rdev) : `${found.dev}:${found.ino}`;
}

async function volumeIdentity(root: string, { name, path }: LocalVolume): Promise<string | undefined> {
  try {
    return await identityOf(await follow(root, path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    // EIO means that the path is the mount point of a failed disk. That disk has a filesystem, so it is refused anyway,
    // and it must not hold up the other disks.
    if ((error as NodeJS.ErrnoException).code === 'EIO') return undefined;
    throw new PassingRefusal(`the path of the PersistentVolume ${name} cannot be followed (${messageOf(error)})`);
  }
}

/**
 * Throws a Refusal if a device, or a device under it, belongs to a workload: the path of one of `volumes` leads to the
 * device, or a pod uses the device as a raw block volume.
 */
export async function requireNoWorkload(
  { path }: Pick<Device, 'path'>,
  volumes: LocalVolume[] = [],
  root: string = agentPaths.nodeRoot,
): Promise<void> {
  const inventory = new Inventory(await scanDevices());
  const withParents = (device: Device): Device[] => [device, ...inventory.parentsOf(device).flatMap(withParents)];
  const paths = new Set([
    path,
    ...inventory
      .allNamed(path)
      .flatMap(withParents)
      .map((device) => device.path),
  ]);
  const targets = await Promise.all(volumes.map((volume) => volumeIdentity(root, volume)));
  for (const one of paths) {
    const subject = one === path ? path : `${path} lies on ${one}, which`;
    const volume = volumes[targets.indexOf(await identityOf(one))];
    if (volume) throw new Refusal(`${subject} is the PersistentVolume ${volume.name}`);
    // The kubelet keeps a loop device on every raw block volume of a pod, whichever driver it comes from.
    const [loop] = /^[^:\s]+/.exec(await run(['losetup', '--associated', one])) ?? [];
    if (loop !== undefined) throw new Refusal(`${subject} is held by ${loop}, as a pod's block volume is`);
  }
}
