import type { Failure, OsdRecord, PrepareItem } from '@spirula/api';
import { type PlannedDisk, refOf } from '@spirula/disks';

export interface Assignment {
  items: PrepareItem[];
  /** The OSD that each disk is kept for, by the disk's id. */
  reserved: Map<string, number>;
}

export interface Claimants {
  /** Destroyed OSDs whose id can be filled now. */
  vacant: OsdRecord[];
  /** OSDs whose id will be vacant later. A disk that arrives early waits for them. */
  coming: OsdRecord[];
}

/** Gives free disks to kept ids first, and makes new OSDs of the rest. */
export function assign(
  disks: PlannedDisk[],
  { vacant, coming }: Claimants,
  failures: Failure[],
  newUuid: () => string,
): Assignment {
  const failed = ({ device }: PlannedDisk): number => failures.find(({ disk }) => disk.id === device.id)?.count ?? 0;
  const free = disks.filter(({ create }) => create).toSorted((a, b) => failed(a) - failed(b));
  const takers = new Map<PlannedDisk, OsdRecord>();
  const alike = (disk: PlannedDisk, osd: OsdRecord): boolean =>
    failed(disk) === 0 && disk.create?.traits.deviceClass === osd.deviceClass;
  for (const fits of [alike, (): boolean => true]) {
    for (const osd of [...vacant, ...coming].filter((one) => ![...takers.values()].includes(one))) {
      const disk = free.find((candidate) => !takers.has(candidate) && fits(candidate, osd));
      if (disk) takers.set(disk, osd);
    }
  }

  const assignment: Assignment = { items: [], reserved: new Map() };
  for (const disk of free) {
    const old = takers.get(disk);
    if (old && coming.includes(old)) assignment.reserved.set(disk.device.id, old.id);
    else assignment.items.push(...itemFor(disk, old, newUuid));
  }
  return assignment;
}

function itemFor({ device, create }: PlannedDisk, old: OsdRecord | undefined, newUuid: () => string): PrepareItem[] {
  if (!create) return [];
  const { traits, count, metadataDevice, databaseBytes } = create;
  // A replacement keeps its place and class in CRUSH, and never loses its encryption.
  const encrypted = traits.encrypted || old?.encrypted === true;
  return [
    {
      disk: refOf(device),
      ...traits,
      ...(old && { location: old.location, deviceClass: old.deviceClass }),
      encrypted,
      mode: encrypted ? 'lvm' : traits.mode,
      osds: Array.from({ length: count }, (_, index) => ({
        uuid: newUuid(),
        keptId: index === 0 ? old?.id : undefined,
      })),
      metadataDisk: metadataDevice && refOf(metadataDevice),
      databaseBytes,
      state: 'Pending',
    },
  ];
}
