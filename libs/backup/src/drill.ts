import { createHash } from 'node:crypto';
import { pipeline } from 'node:stream/promises';
import type { Backup } from './backup.ts';
import type { History } from './notes.ts';
import { type Rbd, specOf } from './rbd.ts';
import { fillImage, withNewImage } from './restore.ts';
import type { Tools } from './tools.ts';
import type { Volume } from './volumes.ts';

// A drill restores a backup that has just been saved, with all its earlier layers, and compares it with the RBD snapshot
// that it was saved from.

export const drillImageName = ({ restic }: Tools): string => `spirula-drill-${restic.id}`;

export interface Candidate {
  volume: Volume;
  backup: Backup;
  history: History;
}

/**
 * Those whose last drill failed, and then so many of the others, beginning with the one that has waited longest. One is
 * passed over if its copy could take more than half of what is free in its pool.
 */
export function chooseDrills<T extends Candidate>(
  candidates: T[],
  count: number,
  room: Map<string, number>,
): { chosen: T[]; tooLarge: T[] } {
  const fits = ({ volume, backup }: T): boolean =>
    Math.min(backup.bytes, backup.size) <= (room.get(volume.dataPool || volume.image.pool) ?? 0) / 2;
  const last = ({ history }: T): number => history.lastDrill?.getTime() ?? 0;
  const fitting = candidates.filter(fits).toSorted((a, b) => last(a) - last(b));
  const inTurn = fitting.filter(({ history }) => !history.failing).slice(0, count);
  return {
    chosen: [...fitting.filter(({ history }) => history.failing), ...inTurn],
    tooLarge: candidates.filter((one) => !fits(one)),
  };
}

async function digestOfImage(rbd: Rbd, spec: string): Promise<string> {
  const hash = createHash('sha256');
  const exporter = rbd.start('export', '--no-progress', '--', spec, '-');
  await Promise.all([pipeline(exporter.child.stdout, hash), rbd.finish(exporter, `rbd export ${spec}`)]);
  return hash.digest('hex');
}

/** Throws unless the backup restores to the very bytes that were saved. */
export async function drill(tools: Tools, { volume: { image, dataPool }, backup }: Candidate): Promise<void> {
  const { rbd } = tools;
  const saved = await digestOfImage(rbd, `${specOf(image)}@${backup.snapshot}`);
  const restored = await withNewImage(tools, { ...image, name: drillImageName(tools), dataPool }, async (copy) => {
    // Another cluster's prune would move the data meanwhile, which would look like damage.
    await tools.restic.whenUnlocked(() => fillImage(tools, backup, copy, { locked: true }));
    const digest = await digestOfImage(rbd, copy);
    await rbd.run('rm', [copy], '--no-progress');
    return digest;
  });
  if (restored !== saved) throw new Error('The restored image differs from the one that was saved');
}
