import { type Device, type NodeOsd, type OsdNodeStatus, type PrepareItem } from '@spirula/api';
import { refOf } from './inventory.ts';
import type { PlannedDisk } from './plan.ts';

/** The OSDs that shared one old disk, and that together need one new disk. */
export interface Claimant {
  osds: [NodeOsd, ...NodeOsd[]];
  /**
   * `Vacant` means that all of their ids can be reused now, and `Replacing` that an operation is working towards that.
   * `Failed` means that nobody has asked for a replacement yet, as when a technician swaps the disk first. Unless the
   * ids are vacant, a disk that arrives is set aside for them.
   */
  state: 'Vacant' | 'Replacing' | 'Failed';
  /** Whether the OSDs are to be made again on the data disk that they had, which is still present. */
  keepsDisk: boolean;
  /** Whether that disk is present and online. */
  hasDisk: boolean;
}

export interface Assignment {
  items: PrepareItem[];
  /** The OSDs that each disk is set aside for, keyed by the disk's id. */
  reserved: Map<string, Claimant>;
}

export const bayOf = ({ links }: Device): string | undefined =>
  links.filter((link) => link.startsWith('/dev/disk/by-path/')).toSorted()[0];

/** Scores how badly a disk suits a claimant. Lower is better, and the first number that differs decides. */
function misfit(
  { device, create }: PlannedDisk,
  { osds: [osd], state, hasDisk }: Claimant,
  failures: number,
): number[] {
  const { link, sizeBytes } = osd.bay ?? {};
  const sizeGap = sizeBytes && device.sizeBytes ? Math.abs(Math.log(device.sizeBytes / sizeBytes)) : 0;
  return [
    Number(device.id !== osd.disk?.id),
    failures,
    Number(link === undefined || bayOf(device) !== link),
    // An OSD that is merely down must not keep a disk from a replacement that someone has asked for, nor from
    // an OSD whose disk is gone.
    Number(state === 'Failed'),
    Number(state === 'Failed' && hasDisk),
    Number(create?.osdSettings.deviceClass !== osd.deviceClass),
    // Sizes are compared in steps of 5%, since disks of one nominal size differ a little between makers.
    Math.round(sizeGap * 20),
    Number(state !== 'Vacant'),
  ];
}

/**
 * Assigns free disks to the kept ids of replaced OSDs first, starting with the best matches, and plans new OSDs on the
 * remaining disks. The disks in `successors` are those that an operation copies to, and get no kept id.
 */
export function assign(
  disks: PlannedDisk[],
  claimants: Claimant[],
  { failures = [], notHeld = [] }: Pick<OsdNodeStatus, 'failures' | 'notHeld'>,
  newUuid: () => string,
  successors?: ReadonlyMap<string, unknown>,
): Assignment {
  const failed = ({ device }: PlannedDisk): number => failures.find(({ disk }) => disk.id === device.id)?.count ?? 0;
  const free = disks.filter(({ create }) => create).toSorted((a, b) => failed(a) - failed(b));
  const pairs = claimants
    .flatMap((claimant) => free.map((disk) => ({ claimant, disk, rank: misfit(disk, claimant, failed(disk)) })))
    .filter(({ claimant, disk }) => !claimant.keepsDisk || disk.device.id === claimant.osds[0].disk?.id)
    .filter(({ disk }) => !successors?.has(disk.device.id))
    .filter(({ claimant, disk }) => claimant.state !== 'Failed' || !notHeld.includes(disk.device.id))
    .toSorted((a, b) => a.rank.map((value, index) => value - (b.rank[index] ?? 0)).find(Boolean) ?? 0);
  const takers = new Map<PlannedDisk, Claimant>();
  for (const { claimant, disk } of pairs) {
    if (!takers.has(disk) && !takers.values().some((other) => other === claimant)) takers.set(disk, claimant);
  }

  const assignment: Assignment = { items: [], reserved: new Map() };
  for (const disk of free) {
    const taker = takers.get(disk);
    const consented = failures.find((failure) => failure.disk.id === disk.device.id)?.overwrite ?? [];
    if (taker && taker.state !== 'Vacant') assignment.reserved.set(disk.device.id, taker);
    else assignment.items.push(...itemFor(disk, taker?.osds ?? [], consented, newUuid));
  }
  return assignment;
}

function itemFor(
  { device, create }: PlannedDisk,
  kept: NodeOsd[],
  consented: string[],
  newUuid: () => string,
): PrepareItem[] {
  if (!create) return [];
  const { osdSettings, count, metadataDevice, databaseBytes } = create;
  const [old] = kept;
  const overwrite = [...new Set([...(create.overwrite ?? []), ...consented])];
  // A replacement keeps the old OSD's CRUSH location and device class, and is encrypted if the old OSD was.
  const encrypted = osdSettings.encrypted || old?.encrypted === true;
  return [
    {
      disk: refOf(device),
      ...osdSettings,
      ...(old && { location: old.location, deviceClass: old.deviceClass }),
      encrypted,
      mode: encrypted ? 'lvm' : osdSettings.mode,
      osds: Array.from({ length: count }, (_, index) => ({ uuid: newUuid(), keptId: kept[index]?.id })),
      metadataDisk: metadataDevice && refOf(metadataDevice),
      databaseBytes,
      overwrite: overwrite.length > 0 ? overwrite : undefined,
      state: 'Pending',
    },
  ];
}
