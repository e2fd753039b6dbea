import { existsSync, lstatSync } from 'node:fs';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { type ClaimRole, claimRoles, identifyDisk, lockboxEntity, type OsdRecord } from '@spirula/api';
import { Inventory } from '@spirula/disks';
import { CommandError, run } from '@spirula/runtime/exec';
import { causeIn, cephVolume } from './ceph-volume.ts';
import { writeKeyring } from './cephx.ts';
import { claimDevice, openClaim } from './claims.ts';
import { scanDevices } from './devices.ts';
import { bluestoreLabels, findLabelled, hasGrown } from './label.ts';
import { claimKeys } from './luks.ts';
import { volumes } from './lvm.ts';
import { closingWith, linkToMappings } from './portable.ts';
import { ownRecord, setUpTools } from './setup.ts';

type Devices = Partial<Record<ClaimRole, string>> & { data: string };

const linkNames: Record<ClaimRole, string> = { data: 'block', metadata: 'block.db', wal: 'block.wal' };

export const directoryOf = ({ id }: OsdRecord): string => `/var/lib/ceph/osd/ceph-${id}`;

/** This file is in an OSD's directory while a database is attached or detached, which cannot safely be resumed. */
export const unfinishedChange = (osd: OsdRecord): string => `${directoryOf(osd)}/spirula-unfinished-change`;

export function requireFinished(osd: OsdRecord): void {
  if (!existsSync(unfinishedChange(osd))) return;
  throw new Error(
    `A change to the database of osd.${osd.id} was interrupted, so it is not started. Run "spirula rebuild osd.${osd.id} --destroy"`,
  );
}

/** Finds the OSD's disk by uuid, prepares the OSD's directory, and execs `command`. It runs at every OSD start. */
export async function main(command: string[]): Promise<void> {
  const osd = ownRecord();
  await setUpTools();
  requireFinished(osd);
  await openOsd(osd);
  if ((osd.claims && osd.mode === 'raw') || (await hasGrown(`${directoryOf(osd)}/block`)))
    await run(['ceph-bluestore-tool', 'bluefs-bdev-expand', '--path', directoryOf(osd)]);
  await handOver(osd, command);
}

/** Opens the OSD's devices, and fills its directory with what Ceph's programs expect there. */
export async function openOsd(osd: OsdRecord): Promise<void> {
  const directory = directoryOf(osd);
  if (osd.mode === 'lvm') {
    await writeKeyring('lockbox', lockboxEntity(osd.uuid), `${directory}/lockbox.keyring`);
    await activateVolumes(osd);
  } else {
    await prime(directory, osd.claims ? await findOnClaims(osd) : await findOnNode(osd));
  }
}

/** Gives the OSD's directory to the user ceph, and replaces this process with `command`. */
export async function handOver(osd: OsdRecord, command: string[]): Promise<void> {
  const directory = directoryOf(osd);
  await mkdir('/var/lib/ceph/crash/posted', { recursive: true });
  await writeKeyring('osd', `osd.${osd.id}`, `${directory}/keyring`);
  const links = Object.values(linkNames).map((name) => `${directory}/${name}`);
  const isPortable = osd.node === undefined;
  const held = isPortable ? await linkToMappings(links, osd) : [];
  await run(['chown', 'ceph:ceph', '/var/lib/ceph/crash', '/var/lib/ceph/crash/posted']);
  await run(['chown', '--recursive', '--no-dereference', 'ceph:ceph', directory]);
  if (!process.execve) throw new Error('This Node cannot replace itself with another program');
  process.execve('/usr/bin/env', ['env', ...closingWith(held), ...command]);
}

function notFound({ id, uuid, disk }: OsdRecord): Error {
  return new Error(`No readable disk holds osd.${id} (uuid ${uuid})${disk ? `. It was on ${identifyDisk(disk)}` : ''}`);
}

async function holds(path: string, uuid: string): Promise<boolean> {
  const labels = await bluestoreLabels(path).catch(() => []);
  return labels[0]?.uuid === uuid;
}

async function findOnNode(osd: OsdRecord): Promise<Devices> {
  const device = await findLabelled(new Inventory(await scanDevices()), osd.uuid, osd.disk);
  if (!device) throw notFound(osd);
  // A raw OSD has a database volume only if one was added later. The link counts too, since the record is written last.
  const mayHaveDatabase =
    osd.metadataDisk ?? lstatSync(`${directoryOf(osd)}/${linkNames.metadata}`, { throwIfNoEntry: false });
  const database = mayHaveDatabase && (await volumes()).find(({ name }) => name === `osd-db-${osd.uuid}`);
  if (!database) return { data: device.path };
  await run(['lvchange', '--activate', 'y', database.fullName]);
  return { data: device.path, metadata: (await holds(database.path, osd.uuid)) ? database.path : undefined };
}

async function findOnClaims(osd: OsdRecord): Promise<Devices> {
  const devices: Devices = { data: '' };
  for (const role of claimRoles.filter((one) => osd.claims?.[one])) {
    const device = await claimDevice(role);
    const path = osd.encrypted ? await openClaim(device, osd.uuid, role, () => claimKeys(osd.vaultKey)) : device;
    if (!(await holds(path, osd.uuid)))
      throw new Error(`The claim ${osd.claims?.[role]} does not hold osd.${osd.id} (uuid ${osd.uuid})`);
    devices[role] = path;
  }
  return devices;
}

async function prime(directory: string, devices: Devices): Promise<void> {
  // The links that the previous start made may now point to other disks.
  for (const name of Object.values(linkNames)) await rm(`${directory}/${name}`, { force: true });
  await run(['ceph-bluestore-tool', 'prime-osd-dir', '--no-mon-config', '--dev', devices.data, '--path', directory]);
  for (const role of claimRoles) {
    const device = devices[role];
    if (device === undefined) continue;
    await rm(`${directory}/${linkNames[role]}`, { force: true });
    await symlink(device, `${directory}/${linkNames[role]}`);
    await run(['chown', 'ceph:ceph', device]);
  }
}

async function activateVolumes(osd: OsdRecord): Promise<void> {
  const own = await volumes(`@ceph.osd_fsid=${osd.uuid}`);
  if (!own.some(({ tags }) => tags.get('ceph.type') === 'block')) throw notFound(osd);
  await run(['lvchange', '--activate', 'y', ...own.map(({ fullName }) => fullName)]);
  await cephVolume(['lvm', 'activate', '--no-systemd', '--no-tmpfs', '--bluestore', String(osd.id), osd.uuid]).catch(
    (error: unknown) => {
      // The pod's log has ceph-volume's whole output. Only the cause is thrown, since it becomes the OSD's status.
      if (!(error instanceof CommandError)) throw error;
      throw new Error(`${error.program} said: ${causeIn(error.result.stderr.trim().split('\n'))}`);
    },
  );
}
