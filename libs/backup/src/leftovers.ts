import { messageOf } from '@spirula/runtime';
import { drillImageName } from './drill.ts';
import { type Image, noneIfAbsent, type PoolSpec, specOf, specOfPool } from './rbd.ts';
import type { Tools } from './tools.ts';

// What runs leave in Ceph. Nothing here fails a run: what will not go is a warning, and is tried again by the next.

/** Each repository has its own snapshots, so that two can back up one image. */
export const snapshotPrefix = ({ restic }: Tools): string => `spirula-${restic.id}-`;

/** Removes those of these snapshots that are this repository's, but for one. */
export async function dropSnapshots(tools: Tools, image: Image, names: string[], but?: string): Promise<void> {
  for (const name of names.filter((one) => one.startsWith(snapshotPrefix(tools)) && one !== but))
    await tools.rbd
      .run('snap rm', [`${specOf(image)}@${name}`], '--no-progress')
      .catch((error: unknown) => tools.warn(messageOf(error)));
}

/** A snapshot would keep the image of a released volume from being removed. */
export async function dropAllSnapshots(tools: Tools, image: Image): Promise<void> {
  const names = (await tools.rbd.snapshots(image).catch(() => [])).map(({ name }) => name);
  await dropSnapshots(tools, image, names);
}

/**
 * Ceph-CSI moves a deleted volume's image to the trash, and asks the manager to purge it. That fails while it has a
 * snapshot, and the manager tries again at least every five minutes. So only the snapshot is removed here.
 */
async function freeTrash(tools: Tools, poolSpec: PoolSpec): Promise<void> {
  const { rbd, warn } = tools;
  for (const id of await rbd.trash(poolSpec).catch(noneIfAbsent)) {
    // The manager may have purged it since.
    const names = await rbd.snapshotsInTrash(poolSpec, id).catch(noneIfAbsent);
    for (const name of names.filter((one) => one.startsWith(snapshotPrefix(tools))))
      await rbd.removeSnapshotInTrash(poolSpec, id, name).catch((error: unknown) => warn(messageOf(error)));
  }
}

/** Frees the trash of these pools and RADOS namespaces, and removes any image that a killed drill has left. Returns the images there. */
export async function tidy(tools: Tools, poolSpecs: PoolSpec[]): Promise<Map<string, string[]>> {
  const images = new Map<string, string[]>();
  for (const [spec, poolSpec] of new Map(poolSpecs.map((one) => [specOfPool(one), one]))) {
    try {
      const names: string[] = await tools.rbd.images(poolSpec).catch(noneIfAbsent);
      images.set(spec, names);
      await freeTrash(tools, poolSpec);
      const name = drillImageName(tools);
      if (names.includes(name)) await tools.rbd.run('rm', [specOf({ ...poolSpec, name })], '--no-progress');
    } catch (error) {
      tools.warn(messageOf(error));
    }
  }
  return images;
}
