import { basename } from 'node:path';
import { type Device, type DiskRef, type FoundOsd, OsdNode } from '@spirula/api';
import { cephVolumeOf, Inventory, knownIds, refOf } from '@spirula/disks';
import { Kube, retryOnConflict } from '@spirula/kube';
import { readEnv } from '@spirula/runtime';
import { z } from 'zod';
import { scanDevices } from './devices.ts';
import { bluestoreLabels } from './label.ts';
import { type Extent, extents } from './lvm.ts';
import { readOwnNode } from './own-node.ts';
import { setUpTools } from './setup.ts';

/** Reports the OSDs that the labels on this node's disks name. It writes to no disk. */
export async function main(): Promise<void> {
  const env = readEnv({ SPIRULA_NAMESPACE: z.string(), SPIRULA_OSD_NODE: z.string(), SPIRULA_JOB: z.string() });
  await setUpTools();
  const kube = Kube.fromEnvironment();
  const read = (): Promise<OsdNode> => readOwnNode(kube, env.SPIRULA_NAMESPACE, env.SPIRULA_OSD_NODE);
  const inventory = new Inventory(await scanDevices(knownIds((await read()).status)));
  const labelled: [Device, string][] = [];
  for (const device of inventory.openable().filter((one) => inventory.withId(one.id) === one)) {
    const [label] = await bluestoreLabels(device.path).catch(() => []);
    if (label?.offset === 0) labelled.push([device, label.uuid]);
  }
  const survey = { job: env.SPIRULA_JOB, osds: foundOsds(inventory, await extents(), labelled) };
  await retryOnConflict(async () => kube.setStatus(OsdNode, await read(), { survey }));
}

/**
 * Lists the OSDs that LVM's tags and BlueStore's labels show. `labelled` has the devices that begin with a BlueStore
 * label, each with the label's uuid.
 */
export function foundOsds(inventory: Inventory, all: Extent[], labelled: [Device, string][]): FoundOsd[] {
  const tagged = Map.groupBy(
    all.filter(({ tags }) => tags.has('ceph.osd_fsid')),
    ({ tags }) => tags.get('ceph.osd_fsid') ?? '',
  );
  const raw = Map.groupBy(
    labelled.filter(([device, uuid]) => !tagged.has(uuid) && cephVolumeOf(device)?.role !== 'db'),
    ([, uuid]) => uuid,
  );
  const addedDatabase = (uuid: string): Partial<FoundOsd> | undefined => {
    const extent = all.find(({ name }) => name === `osd-db-${uuid}`);
    const device = extent && inventory.named(extent.on);
    return device && { metadataDisk: refOf(device), databaseBytes: extent.sizeBytes };
  };
  return [
    ...[...tagged].map(([uuid, own]) => onVolumes(inventory, uuid, own)),
    ...[...raw].map(([uuid, [first, second]]): FoundOsd => ({
      uuid,
      mode: 'raw',
      encrypted: false,
      disk: first && refOf(first[0]),
      ...addedDatabase(uuid),
      unsupported: second && `both ${first?.[0].path} and ${second[0].path} have its label`,
    })),
  ];
}

function onVolumes(inventory: Inventory, uuid: string, own: Extent[]): FoundOsd {
  const inRole = (role: string): Extent[] => own.filter(({ tags }) => tags.get('ceph.type') === role);
  // If ceph-volume made the logical volume, the OSD's disk is the device under it. If the user made it, the logical
  // volume itself counts as the disk.
  const diskOf = (extent: Extent | undefined): DiskRef | undefined => {
    const device =
      extent && inventory.named(/^osd-(block|data|db|wal)-[0-9a-f-]{36}$/.test(extent.name) ? extent.on : extent.path);
    return device && refOf(device);
  };
  const [[block], [database]] = [inRole('block'), inRole('db')];
  const tag = (name: string): string => block?.tags.get(`ceph.${name}`) ?? '';
  // Old releases of ceph-volume used a partition without LVM, and noted its uuid in the tags of the data volume.
  const partitionOf = (role: 'db' | 'wal'): Device | undefined =>
    inRole(role).length === 0 ? inventory.named(`/dev/disk/by-partuuid/${tag(`${role}_uuid`)}`) : undefined;
  const [metadataDisk, walDisk] = (['db', 'wal'] as const).map((role) => {
    const partition = partitionOf(role);
    return partition ? refOf(partition) : diskOf(inRole(role)[0]);
  });
  const disk = diskOf(block);
  const encrypted = tag('encrypted') === '1';
  const reasons: [boolean, string][] = [
    [!disk, 'the disk under its data volume is not there'],
    [tag('db_device') !== '' && !metadataDisk, `its database, which was on ${tag('db_device')}, is not there`],
    [tag('wal_device') !== '' && !walDisk, `its WAL, which was on ${tag('wal_device')}, is not there`],
    [
      ['block', 'db', 'wal'].some((role) => new Set(inRole(role).map((extent) => diskOf(extent)?.id)).size > 1),
      'one of its volumes spans several disks',
    ],
  ];
  const named = new Set([
    ...own.filter((extent) => cephVolumeOf(extent)?.uuid !== uuid).map(({ path }) => basename(path)),
    ...(['db', 'wal'] as const).filter((role) => encrypted && partitionOf(role)).map((role) => tag(`${role}_uuid`)),
  ]);
  return {
    uuid,
    mode: 'lvm',
    encrypted,
    disk,
    metadataDisk,
    databaseBytes: database?.sizeBytes ?? partitionOf('db')?.sizeBytes,
    walDisk,
    volumes: named.size > 0 ? [...named] : undefined,
    unsupported: reasons.find(([applies]) => applies)?.[1],
  };
}
