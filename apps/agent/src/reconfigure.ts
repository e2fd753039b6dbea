import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { realpath, rm, writeFile } from 'node:fs/promises';
import { agentPaths, type Device, type OsdRecord, Reconfiguration, type Reconfigured } from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import { run, CommandError } from '@spirula/runtime/exec';
import { directoryOf, openOsd, requireFinished, unfinishedChange } from './activate.ts';
import { explain } from './cause.ts';
import { cephVolume } from './ceph-volume.ts';
import { reprobe } from './devices.ts';
import { erase } from './erase.ts';
import { hold } from './hold.ts';
import { type Extent, extents, physicalVolume } from './lvm.ts';
import { closeCrypt, diskNames } from './mappings.ts';
import { requireEmpty } from './prepare/empty.ts';
import { layOutDatabases, requireFreeForDatabases } from './prepare/layout.ts';
import { requireNoWorkload } from './prepare/workloads.ts';
import { ownRecord, setUpTools } from './setup.ts';

type Database = NonNullable<Reconfiguration['database']>;

/** Changes a stopped OSD's database and size. The termination message says how far that has come, even after an error. */
export async function main(): Promise<void> {
  const osd = ownRecord();
  const { database, grow } = Reconfiguration.parse(JSON.parse(process.env.SPIRULA_TASK ?? 'null'));
  const report: Reconfigured = {};
  try {
    await setUpTools();
    requireFinished(osd);
    if (grow) await growData(osd, grow);
    report.grown = grow && true;
    if (database) await changeDatabase(osd, database, report);
  } catch (error) {
    console.error(messageOf(error));
    report.error = (error instanceof CommandError ? explain(error, []).message : messageOf(error)).slice(0, 1000);
  }
  await writeFile(agentPaths.lastWords, JSON.stringify(report));
}

const bluestoreTool = (osd: OsdRecord, command: string, ...args: string[]): Promise<string> =>
  run(['ceph-bluestore-tool', command, '--path', directoryOf(osd), ...args], { timeoutMs: 5 * 3_600_000 });

async function volumeOf({ uuid }: OsdRecord, role: 'block' | 'db'): Promise<Extent | undefined> {
  return (await extents()).find(
    ({ name, tags }) =>
      name === `osd-${role}-${uuid}` || (tags.get('ceph.osd_fsid') === uuid && tags.get('ceph.type') === role),
  );
}

/** Extends a volume to at most `bytes`, as far as its disk has room. */
async function extend({ fullName, on, sizeBytes }: Extent, bytes: number): Promise<void> {
  const { pv_free: free, vg_extent_size: extentBytes } = await physicalVolume(on);
  const more = Math.floor(Math.min(bytes - sizeBytes, free) / extentBytes);
  if (more > 0) await run(['lvextend', '--extents', `+${more}`, fullName, on]);
}

/** Has BlueStore use all of its devices. A dm-crypt mapping gets its new size only when it is opened again. */
async function expand(osd: OsdRecord): Promise<void> {
  await closeCrypt(osd, diskNames(osd));
  await openOsd(osd);
  await bluestoreTool(osd, 'bluefs-bdev-expand');
}

async function growData(osd: OsdRecord, { diskBytes, osds }: Required<Reconfiguration>['grow']): Promise<void> {
  const block = osd.mode === 'lvm' ? await volumeOf(osd, 'block') : undefined;
  // A logical volume that the user made is the OSD's disk itself, and the user has enlarged it already.
  if (block && block.path !== osd.disk?.path) {
    await run(['pvresize', block.on]);
    await extend(block, diskBytes / osds);
  }
  await expand(osd);
}

/**
 * Runs a change after which, if it is interrupted, nobody knows whether the OSD is sound. If it only fails, has left
 * the link to the database as it was, and the OSD passes a check, the OSD may start again.
 */
async function uninterrupted(osd: OsdRecord, change: () => Promise<unknown>): Promise<void> {
  const hasDatabase = (): boolean => existsSync(`${directoryOf(osd)}/block.db`);
  const hadDatabase = hasDatabase();
  await writeFile(unfinishedChange(osd), '', { flush: true });
  try {
    await change();
  } catch (error) {
    const isSound =
      hasDatabase() === hadDatabase &&
      (await bluestoreTool(osd, 'fsck').then(
        () => true,
        () => false,
      ));
    if (isSound) await rm(unfinishedChange(osd));
    throw error;
  }
  await rm(unfinishedChange(osd));
}

/** A database moves by way of the data disk, so that the OSD never has two volumes that could be its database. */
async function changeDatabase(osd: OsdRecord, wanted: Database, report: Reconfigured): Promise<void> {
  await using held = new AsyncDisposableStack();
  const target = wanted.disk && (await hold(wanted.disk, held));
  const present = await volumeOf(osd, 'db');
  if (osd.metadataDisk && !present && osd.mode === 'lvm' && (await volumeOf(osd, 'block'))?.tags.get('ceph.db_uuid'))
    throw new Error(`Its database is not on a logical volume. Run "spirula rebuild osd.${osd.id} --destroy"`);
  const stays =
    present &&
    target &&
    [await realpath(present.on), present.path].includes(
      target.type === 'lvm' ? target.path : await realpath(target.path),
    );

  // Everything that can refuse comes before the first write.
  const group = target && !stays ? await requireFreeForDatabases(target, osd.fsid) : undefined;
  if (target && !stays && group === undefined) {
    await requireNoWorkload(target, wanted.localVolumes);
    await requireEmpty(target, wanted.overwrite ? [target.id] : []);
  }
  await openOsd(osd);

  if (present && !stays) {
    await detach(osd, present);
    report.database = {};
    await openOsd(osd);
  }
  if (!target) return;
  if (stays) {
    if (wanted.bytes !== undefined) await extend(present, wanted.bytes);
    await expand(osd);
  } else {
    await attach(osd, target, group, wanted.bytes);
  }
  report.database = { disk: wanted.disk, bytes: (await volumeOf(osd, 'db'))?.sizeBytes };
  const directory = directoryOf(osd);
  await bluestoreTool(
    osd,
    'bluefs-bdev-migrate',
    '--devs-source',
    `${directory}/block`,
    '--dev-target',
    `${directory}/block.db`,
  );
}

async function attach(
  osd: OsdRecord,
  target: Device,
  group: string | undefined,
  databaseBytes?: number,
): Promise<void> {
  const { id, uuid } = osd;
  // The volume group on the OSD's earlier metadata device may be named after the OSD's uuid, and still be in use.
  const founder = randomUUID();
  const {
    volumes: [volume = ''],
  } = await layOutDatabases(target, group, { osds: [{ uuid }], databaseBytes }, founder);
  await reprobe(target.path);
  const block = osd.mode === 'lvm' ? await volumeOf(osd, 'block') : undefined;
  const path = (await volumeOf(osd, 'db'))?.path ?? target.path;
  await uninterrupted(osd, () =>
    block
      ? cephVolume(
          ['lvm', 'new-db', '--no-systemd', '--osd-id', String(id), '--osd-fsid', uuid, '--target', volume],
          undefined,
          [block.fullName],
        )
      : bluestoreTool(osd, 'bluefs-bdev-new-db', '--dev-target', path),
  ).catch(async (error: unknown) => {
    // A volume that never became the database would be taken for it by the next attempt.
    if (!existsSync(unfinishedChange(osd))) await erase(target, [uuid], `osd-db-${uuid}`);
    throw error;
  });
}

async function detach(osd: OsdRecord, database: Extent): Promise<void> {
  const directory = directoryOf(osd);
  const block = osd.mode === 'lvm' ? await volumeOf(osd, 'block') : undefined;
  const tags = [...(block?.tags ?? [])].filter(([name]) => name === 'ceph.db_uuid' || name === 'ceph.db_device');
  const isUsers = !database.name.startsWith('osd-db-') || database.path === osd.metadataDisk?.path;
  const old: Pick<Device, 'path' | 'type'> = isUsers
    ? { path: database.path, type: 'lvm' }
    : { path: database.on, type: 'disk' };
  await uninterrupted(osd, async () => {
    await bluestoreTool(
      osd,
      'bluefs-bdev-migrate',
      '--devs-source',
      `${directory}/block.db`,
      '--dev-target',
      `${directory}/block`,
    );
    await rm(`${directory}/block.db`, { force: true });
    if (block && tags.length > 0)
      await run(['lvchange', ...tags.flatMap(([name, value]) => ['--deltag', `${name}=${value}`]), block.fullName]);
    await erase(old, [osd.uuid], database.name);
  });
}
