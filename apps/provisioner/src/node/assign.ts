import type { Device, Failure, NodeOsd, PrepareItem } from '@spirula/api';
import { type PlannedDisk, refOf } from '@spirula/disks';

export interface Assignment {
  items: PrepareItem[];
  /** The ids of the OSDs that each disk is reserved for, keyed by the disk's id. */
  reserved: Map<string, number[]>;
}

/** The OSDs that shared one old disk, and that together need one new disk. */
export interface Claimant {
  osds: [NodeOsd, ...NodeOsd[]];
  /** Whether all of the OSDs' ids can be reused now. Until then, a disk that arrives early is reserved for them. */
  vacant: boolean;
  /** Whether only the OSDs' metadata device is being swapped, and their data disk is still present. */
  keepsDisk: boolean;
}

export const bayOf = ({ links }: Device): string | undefined =>
  links.filter((link) => link.startsWith('/dev/disk/by-path/')).toSorted()[0];

/** Scores how badly a disk suits a claimant. Lower is better, and the first number that differs decides. */
function misfit({ device, create }: PlannedDisk, { osds: [osd], vacant }: Claimant, failures: number): number[] {
  const { link, sizeBytes } = osd.bay ?? {};
  const sizeGap = sizeBytes && device.sizeBytes ? Math.abs(Math.log(device.sizeBytes / sizeBytes)) : 0;
  return [
    Number(device.id !== osd.disk?.id),
    failures,
    Number(link === undefined || bayOf(device) !== link),
    Number(create?.osdSettings.deviceClass !== osd.deviceClass),
    // Sizes are compared in steps of 5%, since disks of one nominal size differ a little between makers.
    Math.round(sizeGap * 20),
    Number(!vacant),
  ];
}

/**
 * Assigns free disks to the kept ids of replaced OSDs first, starting with the best matches, and plans new OSDs on the
 * remaining disks.
 */
export function assign(
  disks: PlannedDisk[],
  claimants: Claimant[],
  failures: Failure[],
  newUuid: () => string,
): Assignment {
  const failed = ({ device }: PlannedDisk): number => failures.find(({ disk }) => disk.id === device.id)?.count ?? 0;
  const free = disks.filter(({ create }) => create).toSorted((a, b) => failed(a) - failed(b));
  const pairs = claimants
    .flatMap((claimant) => free.map((disk) => ({ claimant, disk, rank: misfit(disk, claimant, failed(disk)) })))
    .filter(({ claimant, disk }) => !claimant.keepsDisk || disk.device.id === claimant.osds[0].disk?.id)
    .toSorted((a, b) => a.rank.map((value, index) => value - (b.rank[index] ?? 0)).find(Boolean) ?? 0);
  const takers = new Map<PlannedDisk, Claimant>();
  for (const { claimant, disk } of pairs) {
    if (!takers.has(disk) && !takers.values().some((other) => other === claimant)) takers.set(disk, claimant);
  }

  const assignment: Assignment = { items: [], reserved: new Map() };
  for (const disk of free) {
    const { osds = [], vacant = true } = takers.get(disk) ?? {};
    const ids = osds.map(({ id }) => id);
    const consented = failures.find((failure) => failure.disk.id === disk.device.id)?.overwrite ?? [];
    if (vacant) assignment.items.push(...itemFor(disk, osds, consented, newUuid));
    else assignment.reserved.set(disk.device.id, ids);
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
