import { needsRebuild, type OsdNodeStatus, type OsdRecord, type Reconfiguration } from '@spirula/api';
import { MiB, type OsdConfig, type Settings } from '@spirula/storage-spec';
import { driftOn } from './drift.ts';
import { historyOf } from './history.ts';
import { Inventory, refOf } from './inventory.ts';
import { metadataObstacle, share } from './metadata.ts';
import { entryFor, type Host } from './nodes.ts';
import { choose, namesOneDisk, whyNotNamed } from './select.ts';
import { judgeVolumes, type NodeVolumes } from './volumes.ts';

// This file works out the changes that are made to an OSD in place.

/** LVM, dm-crypt and rounding keep an OSD's device this much smaller than its share of the disk, at most. */
const overheadBytes = 64 * MiB;

/** Whether an OSD's disk is larger than its record says. Only then is it worth asking Ceph what the OSD uses. */
export function mayHaveGrown({ inventory = [] }: OsdNodeStatus, { disk }: OsdRecord): boolean {
  return inventory.some(
    ({ id, offline, sizeBytes = 0 }) => id === disk?.id && !offline && sizeBytes > (disk.sizeBytes ?? Infinity) * 1.01,
  );
}

/** Before 19.2.3, Squid cannot start an OSD that has been expanded past the place of one of its label's copies. */
export const canExpand = (versions: string[] = []): boolean =>
  !versions.some((version) => /^19\.(1\.|2\.[0-2]\b)/.test(version));

/** Returns how an OSD can grow, if its disk has. `deviceBytes` is the size that the OSD saw when it last started. */
export function growthOf(status: OsdNodeStatus, osd: OsdRecord, deviceBytes = Infinity): Reconfiguration['grow'] {
  if (!mayHaveGrown(status, osd)) return undefined;
  const diskBytes = status.inventory?.find(({ id }) => id === osd.disk?.id)?.sizeBytes ?? 0;
  const osds = status.osds?.filter(({ disk }) => disk?.id === osd.disk?.id).length || 1;
  return diskBytes / osds > deviceBytes + overheadBytes ? { diskBytes, osds } : undefined;
}

/** Returns the changes of database and class that make an OSD match the spec, or the reason why they cannot be made. */
export function reconfigurationOf(
  settings: Settings,
  host: Host,
  status: OsdNodeStatus,
  osd: OsdRecord,
  volumes: NodeVolumes,
): Reconfiguration | { obstacle: string } {
  const osds = (status.osds ?? []).map((one) => (one.uuid === osd.uuid ? osd : one));
  const drift = driftOn(settings, host, status, osds).get(osd.id) ?? [];
  const deviceClass = drift.find(({ setting }) => setting === 'deviceClass')?.wants;
  // An OSD that must be made again anyway gets its database then.
  const changesDatabase = drift.some(({ setting }) => setting === 'metadataDevice' || setting === 'databaseSizeMB');
  if (!changesDatabase || needsRebuild({ drift })) return { deviceClass };

  const inventory = new Inventory(status.inventory ?? []);
  const selection = entryFor(settings, host)?.selection;
  const device = inventory.withId(osd.disk?.id ?? '');
  const choices = selection && choose(selection, inventory, host.name);
  const choice = device && choices?.of(device);
  const config: OsdConfig = choice && 'config' in choice ? choice.config : {};
  const cannot = (why: string): { obstacle: string } => ({
    obstacle: `The database of osd.${osd.id} cannot be changed: ${why}`,
  });
  const byRebuild = `"spirula rebuild osd.${osd.id} --destroy" makes the OSD again.`;
  if (osd.walDisk) return cannot(`its WAL is on a device of its own. ${byRebuild}`);
  if (!config.metadataDevice || !device) return { deviceClass, database: {} };

  const name = config.metadataDevice.value;
  const target = inventory.named(name);
  if (!target) return cannot(whyNotNamed(name, host.name, inventory));
  // A raw OSD finds its database by the name of the volume, which must therefore be Spirula's.
  if (target.type === 'lvm' && osd.mode === 'raw') return cannot(`${name} is a logical volume of yours. ${byRebuild}`);
  const history = historyOf(status, Date.parse(target.probedAt ?? '') || 0, host.name);
  const residents = history.osds.filter(({ metadataDisk }) => metadataDisk?.id === target.id);
  const stays = osd.metadataDisk?.id === target.id;
  const facts = { inventory, residents, leftovers: new Set(stays ? [osd.uuid] : []), expected: history.keptDatabases };
  const { owned, unresolved } = judgeVolumes(volumes, inventory);
  const obstacle = history.osds.some(({ disk }) => disk?.id === target.id)
    ? 'it holds an OSD'
    : choices?.excluded.has(target)
      ? 'it is listed in excludeDevices'
      : (owned.get(target.id) ?? history.barred.get(target.id) ?? metadataObstacle(target, facts));
  if (obstacle !== undefined) return cannot(`${target.path} is not usable, because ${obstacle}.`);

  const tenant = { device, count: 1, databaseSizeMB: config.databaseSizeMB };
  const others = residents.filter(({ uuid }) => uuid !== osd.uuid);
  const granted = share(target, [tenant], { ...facts, residents: others }).get(tenant) ?? {};
  if ('lacking' in granted) return cannot(`${granted.lacking}.`);
  const overwrite = namesOneDisk(name, target) || undefined;
  return {
    deviceClass,
    database: { disk: refOf(target), bytes: granted.databaseBytes, overwrite, localVolumes: unresolved },
  };
}
