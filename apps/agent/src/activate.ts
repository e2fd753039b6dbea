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

/** Finds the OSD's disk by uuid, prepares the OSD's directory, and execs `command`. It runs at every OSD start. */
export async function main(command: string[]): Promise<void> {
  const osd = ownRecord();
  const directory = `/var/lib/ceph/osd/ceph-${osd.id}`;
  await setUpTools();
  await mkdir('/var/lib/ceph/crash/posted', { recursive: true });
  const isPortable = osd.node === undefined;
  if (osd.mode === 'lvm') {
    await writeKeyring('lockbox', lockboxEntity(osd.uuid), `${directory}/lockbox.keyring`);
    await activateVolumes(osd);
  } else {
    await prime(directory, osd.claims ? await findOnClaims(osd) : { data: await findRaw(osd) });
  }
  if ((osd.claims && osd.mode === 'raw') || (await hasGrown(`${directory}/block`)))
    await run(['ceph-bluestore-tool', 'bluefs-bdev-expand', '--path', directory]);
  await writeKeyring('osd', `osd.${osd.id}`, `${directory}/keyring`);
  const links = Object.values(linkNames).map((name) => `${directory}/${name}`);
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

async function findRaw(osd: OsdRecord): Promise<string> {
  const device = await findLabelled(new Inventory(await scanDevices()), osd.uuid, osd.disk);
  if (!device) throw notFound(osd);
  return device.path;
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
