import { createHash } from 'node:crypto';
import pMap from 'p-map';
import { z } from 'zod';
import type { Backup } from './backup.ts';
import type { Restic } from './restic.ts';

// "restic repair snapshots" cuts lost data out of files, and "restic check" passes afterwards. So Spirula itself must
// know what each layer was. None of this reads a volume's data.

export const layerName = (index: number): string => `${String(index).padStart(6, '0')}.diff`;

export interface Layer {
  size: number;
  mtime: Date;
  /** It is taken over the SHA-256 sums of the layer's blobs, which restic checks whenever it reads one. */
  digest: string;
}

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

const File = z.object({ size: z.number().default(0), mtime: z.coerce.date(), content: z.array(z.string()).nullish() });
const Tree = z.object({ nodes: z.array(File) });

export async function layersOf(restic: Restic, { id }: Backup): Promise<Layer[]> {
  const { nodes } = Tree.parse(JSON.parse(await restic.run(['cat', 'tree', '--no-lock', id])));
  return nodes.map(({ size, mtime, content }) => ({ size, mtime, digest: sha256(content?.join() ?? '') }));
}

export const digestOfLayers = (layers: Layer[]): string =>
  sha256(layers.map(({ size, digest }) => `${size} ${digest}`).join());

/** The earlier layers are known by their digest, and the last by its share of the size that restic noted when it saved them. */
export function isAsSaved({ layers: count, bytes, linked }: Backup, layers: Layer[]): boolean {
  const isComplete = layers.length === count && layers.reduce((sum, { size }) => sum + size, 0) === bytes;
  return isComplete && (linked === undefined || linked === digestOfLayers(layers.slice(0, -1)));
}

/**
 * Finds the backups that a repair has shortened. Only one that was rewritten can be, or one without a digest that was
 * built on it afterwards. The backups must have the oldest first.
 */
export async function markDamaged(restic: Restic, backups: Backup[]): Promise<Backup[]> {
  const damaged = new Set<Backup>();
  const look = async (series: Backup[]): Promise<void> => {
    const shortened = new Set<string>();
    for (const backup of series) {
      if (!backup.rewritten && (shortened.size === 0 || backup.linked !== undefined)) continue;
      const layers = await layersOf(restic, backup);
      const isBuiltOnOne = layers.some((_, index) => shortened.has(digestOfLayers(layers.slice(0, index + 1))));
      if (isAsSaved(backup, layers) && !isBuiltOnOne) continue;
      damaged.add(backup);
      shortened.add(digestOfLayers(layers));
    }
  };
  await pMap(Map.groupBy(backups, ({ uid }) => uid).values(), look, { concurrency: 4 });
  return backups.map((backup) => ({ ...backup, damaged: damaged.has(backup) }));
}
