import { constants } from 'node:fs';
import { open, readdir, readlink, stat, writeFile } from 'node:fs/promises';
import { agentPaths, type Device, type DiskContents, DiskTask, someOf } from '@spirula/api';
import { describeSignature, Inventory } from '@spirula/disks';
import { run } from '@spirula/runtime/exec';
import { reprobe, scanDevices } from './devices.ts';
import { luksHeaderBytes, zero } from './erase.ts';
import { hold } from './hold.ts';
import { bluestoreLabels } from './label.ts';
import { type Extent, extents, physicalVolume } from './lvm.ts';
import { requireEmpty } from './prepare/empty.ts';
import { Refusal, signaturesOn } from './prepare/free.ts';
import { requireNoWorkload } from './prepare/workloads.ts';
import { setUpTools } from './setup.ts';

/** Reports what a disk holds, unless it is in use. If the task names just those contents, it then erases them. */
export async function main(): Promise<void> {
  const task = DiskTask.parse(JSON.parse(process.env.SPIRULA_TASK ?? 'null'));
  await setUpTools();
  await using held = new AsyncDisposableStack();
  const disk = await hold(task.disk, held);
  const inventory = new Inventory(await scanDevices([disk.id]));
  const devices = [disk, ...inventory.descendantsOf(disk)];
  for (const device of devices) await requireUnused(device, inventory, disk);
  for (const device of devices) await requireNoWorkload(device, task.localVolumes);

  const parts = devices.filter((device) => device === disk || device.type === 'part');
  const volumes = await volumesOn(parts);
  const contents = await contentsOf(parts, volumes);
  if (task.erase !== undefined) {
    if (task.erase !== contents.holds) throw new Refusal(`it now holds ${contents.holds}`);
    for (const { fullName, path } of volumes) {
      await run(['lvchange', '--activate', 'y', fullName]);
      await eraseDevice(path);
      await run(['lvchange', '--activate', 'n', fullName]);
    }
    for (const { path } of parts.toReversed()) await eraseDevice(path);
    await held.disposeAsync();
    // The kernel forgets the partitions only when it reads the table again.
    if (parts.length > 1) await run(['blockdev', '--rereadpt', disk.path]);
    await reprobe(disk.path);
  }
  await writeFile(agentPaths.lastWords, JSON.stringify(contents));
}

async function requireUnused(device: Device, inventory: Inventory, disk: Device): Promise<void> {
  const { path, type } = device;
  if (device !== disk && type !== 'part' && type !== 'lvm') throw new Refusal(`${path} (${type}) is open on it`);
  const holder = await processHolding(path);
  if (holder !== undefined) throw new Refusal(`${path} is open in the process ${holder} of its node`);
  // The kernel refuses an exclusive open of a device that is mounted or claimed. A volume on it is such a claim too.
  if (inventory.descendantsOf(device).some((one) => one.type === 'lvm')) return;
  const file = await open(path, constants.O_RDONLY | constants.O_EXCL).catch((error: unknown) => {
    throw (error as NodeJS.ErrnoException).code === 'EBUSY' ? new Refusal(`${path} is mounted or in use`) : error;
  });
  await file.close();
}

/** Returns the id of a process of the node that has the device open, as a virtual machine has without claiming it. */
async function processHolding(path: string): Promise<string | undefined> {
  const processes = `${agentPaths.nodeRoot}/proc`;
  const [{ rdev }, own] = await Promise.all([stat(path), stat('/proc/self/ns/pid')]);
  const all = (await readdir(processes)).filter((name) => /^\d+$/.test(name));
  if (all.length === 0)
    throw new Refusal("the node's processes cannot be listed, so it is not known whether it is open");
  for (const pid of all) {
    // A process may end while it is being looked at.
    const namespace = await stat(`${processes}/${pid}/ns/pid`).catch(() => undefined);
    if (namespace?.ino === own.ino) continue;
    const names = await readdir(`${processes}/${pid}/fd`).catch(() => []);
    const targets = await Promise.all(names.map((name) => readlink(`${processes}/${pid}/fd/${name}`).catch(() => '')));
    // Only devices are examined, because a file on a dead network filesystem would never answer.
    for (const name of names.filter((_, index) => targets[index]?.startsWith('/dev/'))) {
      const file = await stat(`${processes}/${pid}/fd/${name}`).catch(() => undefined);
      if (file?.isBlockDevice() && file.rdev === rdev) return pid;
    }
  }
  return undefined;
}

/** Lists the logical volumes on these devices, active or not. Throws if their group also lies on another disk. */
async function volumesOn(parts: Device[]): Promise<Extent[]> {
  const groups = new Set<string>();
  for (const { path, type } of parts)
    if (type !== 'lvm' && (await signaturesOn(path)).some((one) => one.type === 'LVM2_member'))
      groups.add((await physicalVolume(path)).vg_name);
  groups.delete('');
  for (const group of groups) {
    const members = (await run(['vgs', '--noheadings', '--options', 'pv_name', group])).trim().split(/\s+/);
    const other = members.find((name) => !parts.some(({ path }) => path === name));
    if (other !== undefined) throw new Refusal(`its volume group ${group} also lies on ${other}`);
  }
  const own = (await extents()).filter(({ fullName }) => groups.has(fullName.split('/')[0] ?? ''));
  return [...new Map(own.map((extent) => [extent.fullName, extent])).values()];
}

async function contentsOf(parts: Device[], volumes: Extent[]): Promise<DiskContents> {
  const osds = new Set<string>();
  const others: string[] = [];
  const ownerOf = ({ name, tags }: Extent): string | undefined =>
    [tags.get('ceph.osd_fsid'), /^osd-(?:block|db|wal)-(.{36})$/.exec(name)?.[1]].find((uuid) => uuid?.length === 36);
  for (const volume of volumes) {
    const uuid = ownerOf(volume);
    if (uuid === undefined) others.push(`the logical volume ${volume.fullName}`);
    else osds.add(uuid);
  }
  for (const part of parts) {
    const owner =
      part.type === 'lvm' ? (await extents()).filter(({ path }) => path === part.path).map(ownerOf)[0] : undefined;
    if (owner !== undefined) osds.add(owner);
    const [labels, signatures] = await Promise.all([bluestoreLabels(part.path), signaturesOn(part.path)]);
    for (const { uuid } of labels) osds.add(uuid);
    const named = signatures.filter(
      ({ type }) => type !== 'ceph_bluestore' && !(type === 'LVM2_member' && volumes.length > 0),
    );
    others.push(...named.map(({ type, uuid }) => `${describeSignature(type)}${uuid ? ` with the uuid ${uuid}` : ''}`));
    const isBare = labels.length + signatures.length === 0;
    if (
      isBare &&
      !(await requireEmpty(part).then(
        () => true,
        () => false,
      ))
    )
      others.push('data in an unknown format');
  }
  const all = [...[...osds].toSorted().map((uuid) => `the Ceph OSD ${uuid}`), ...new Set(others)];
  // A termination message has room for 4,096 bytes.
  const holds = all.length > 0 ? someOf(all, 12) : 'nothing';
  if (osds.size > 48) throw new Refusal(`it holds parts of ${osds.size} OSDs, which are too many to check`);
  return { holds, osds: [...osds], onlyCeph: others.length === 0 };
}

/** Erases every signature and BlueStore label, and any LUKS key slots. The rest of the data is not overwritten. */
async function eraseDevice(path: string): Promise<void> {
  for (const { offset } of (await bluestoreLabels(path)).toReversed()) await zero(path, offset, 4096);
  await run(['wipefs', '--all', '--force', path]);
  const bytes = Number(await run(['blockdev', '--getsize64', path]));
  await zero(path, 0, Math.min(bytes, luksHeaderBytes));
}
