import { type Device, type Drift, type OsdNodeStatus, type OsdRecord, osdNames, plural } from '@spirula/api';
import { MiB, type OsdConfig, type Settings } from '@spirula/storage-spec';
import { historyOf } from './history.ts';
import { cephVolumeOf, Inventory } from './inventory.ts';
import { entryFor, type Host } from './nodes.ts';
import { planNode, statedClass } from './plan.ts';
import { choose } from './select.ts';
import { nameDisk } from './whereabouts.ts';

/**
 * Returns, by OSD id, how each OSD differs from what the spec would make on its disk today. An OSD whose disk the spec
 * does not select has nothing to be compared with.
 */
export function driftOn(
  settings: Settings,
  host: Host,
  status: OsdNodeStatus,
  osds: OsdRecord[],
): Map<number, Drift[]> {
  const entry = entryFor(settings, host);
  if (!entry) return new Map();
  const inventory = new Inventory(status.inventory ?? []);
  const choices = choose(entry.selection, inventory, host.name);
  const found = osds.map((osd): [number, Drift[]] => {
    const device = osd.disk && inventory.withId(osd.disk.id);
    const choice = device && choices.of(device);
    if (!choice || 'not' in choice) return [osd.id, []];
    const { config } = choice;
    const count = osds.filter(({ disk }) => disk?.id === device.id).length;
    const [wantedCount, wantedClass] = [config.osdsPerDevice ?? 1, statedClass(config, host)];
    const drift: Drift[] = [];
    // An encrypted OSD stays encrypted whatever the spec says, so only a plaintext one can differ.
    if (config.encryptedDevice && !osd.encrypted)
      drift.push({ setting: 'encryptedDevice', has: 'false', wants: 'true' });
    if (!hasMetadataDevice(osd, config, inventory)) {
      const has = osd.metadataDisk && nameDisk(status, osd.metadataDisk);
      drift.push({ setting: 'metadataDevice', has, wants: config.metadataDevice?.value });
    }
    // A database cannot shrink, and LVM may have made it slightly smaller than it was planned.
    const sizeMB = Math.round((osd.databaseBytes ?? Infinity) / MiB);
    const isMoving = drift.some(({ setting }) => setting === 'metadataDevice');
    if (config.metadataDevice && !isMoving && (config.databaseSizeMB ?? 0) > sizeMB + 64)
      drift.push({ setting: 'databaseSizeMB', has: String(sizeMB), wants: String(config.databaseSizeMB) });
    if (count !== wantedCount) drift.push({ setting: 'osdsPerDevice', has: String(count), wants: String(wantedCount) });
    if (wantedClass !== undefined && wantedClass !== osd.deviceClass)
      drift.push({ setting: 'deviceClass', has: osd.deviceClass, wants: wantedClass });
    return [osd.id, drift];
  });
  return new Map(found.filter(([, drift]) => drift.length > 0));
}

/** Whether an OSD's database is where the spec puts it. A name that finds no device proves no difference. */
function hasMetadataDevice({ metadataDisk }: OsdRecord, { metadataDevice }: OsdConfig, inventory: Inventory): boolean {
  if (!metadataDisk || !metadataDevice) return !metadataDisk && !metadataDevice;
  const named = inventory.named(metadataDevice.value);
  const isIt = ({ id }: Device): boolean => id === metadataDisk.id;
  return !named || isIt(named) || inventory.descendantsOf(named).some(isIt);
}

export const describeDrift = (drift: Drift[]): string =>
  drift
    .map(({ setting, has = 'none', wants = 'none' }) => `${setting} is ${has}, and the spec says ${wants}`)
    .join('; ');

/**
 * Returns the reason why the OSDs of one disk would not all come back if they were destroyed and the disk wiped,
 * if there is a reason. It plans the node as if that had happened.
 */
export function rebuildObstacle(
  settings: Settings,
  host: Host,
  status: OsdNodeStatus,
  leaving: OsdRecord[],
  now: number,
): string | undefined {
  const uuids = new Set(leaving.map(({ uuid }) => uuid));
  const osds = status.osds?.map((osd) =>
    uuids.has(osd.uuid) ? { ...osd, state: 'Destroyed' as const, fate: 'Rebuild' as const } : osd,
  );
  const history = historyOf({ ...status, osds }, now, host.name);
  const id = leaving[0]?.disk?.id ?? '';
  const volumeUuids = leaving.flatMap(({ volumes = [] }) =>
    volumes.flatMap((path) => cephVolumeOf({ path })?.uuid ?? []),
  );
  const plan = planNode(settings, host, status.inventory ?? [], {
    ...history,
    reclaimable: new Set([...history.reclaimable, id]),
    leftovers: new Set([...history.leftovers, ...uuids, ...volumeUuids]),
  });
  const names = osdNames(leaving.map((osd) => osd.id));
  const planned = plan.disks.find(({ device }) => device.id === id && !device.offline);
  if (!planned) return `The disk of ${names} is offline or gone. Run "spirula replace" instead.`;
  if (!planned.create) return `The disk of ${names} would not be taken again: ${planned.reason.replace(/\.$/, '')}.`;
  if (planned.create.count < leaving.length)
    return `The spec gives the disk of ${names} only ${plural(planned.create.count, 'OSD')}. Run "spirula remove" for the disk, and then "spirula disks reuse".`;
  return undefined;
}
