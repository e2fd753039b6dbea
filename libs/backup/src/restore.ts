import { randomBytes } from 'node:crypto';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '@spirula/runtime';
import { extract } from 'tar-stream';
import type { Backup } from './backup.ts';
import { savedMetadata, setMetadata } from './encryption.ts';
import { type Header, withoutNames } from './layer.ts';
import { type Image, type Rbd, specOf } from './rbd.ts';
import type { Tools } from './tools.ts';
import { restoringPrefix } from './volumes.ts';

export interface Target extends Image {
  dataPool?: string;
}

export async function requireFree(rbd: Rbd, target: Image): Promise<void> {
  if ((await rbd.images(target)).includes(target.name))
    throw new Error(`The image ${specOf(target)} exists, and a restore never writes over one. Choose another name.`);
}

/** Makes an empty image for `work`, and removes it if that fails. */
export async function withNewImage<T>(
  { rbd, warn }: Tools,
  target: Target,
  work: (spec: string) => Promise<T>,
): Promise<T> {
  const spec = specOf(target);
  await rbd.run('create', [spec], '--size=1M', ...(target.dataPool ? [`--data-pool=${target.dataPool}`] : []));
  try {
    return await work(spec);
  } catch (error) {
    await rbd.run('rm', [spec], '--no-progress').catch((cause: unknown) => warn(messageOf(cause)));
    throw error;
  }
}

/** Restores into a new image, which gets its name only once it is whole. */
export async function restoreImage(tools: Tools, backup: Backup, target: Target): Promise<void> {
  const { rbd } = tools;
  await requireFree(rbd, target);
  await withNewImage(tools, { ...target, name: restoringPrefix + randomBytes(4).toString('hex') }, async (partial) => {
    await fillImage(tools, backup, partial);
    await setMetadata(rbd, partial, savedMetadata(backup));
    await rbd.run('rename', [partial, specOf(target)]);
  });
}

/**
 * Applies each layer to an image that has never been written to. It takes no lock unless `locked` is set, so that a
 * restore waits for nobody and works on a repository that is read-only.
 */
export async function fillImage(
  { restic, rbd }: Tools,
  backup: Backup,
  image: string,
  { locked = false } = {},
): Promise<void> {
  const dump = restic.start(['dump', ...(locked ? [] : ['--no-lock']), '--archive=tar', backup.id, '/']);
  const archive = extract();
  dump.child.stdout.pipe(archive);
  let reached: string | undefined;
  const follows = ({ from, to }: Header): void => {
    if (from !== reached) throw new Error('A layer of the backup is missing');
    reached = to;
  };
  try {
    for await (const layer of archive) {
      const importer = rbd.start('import-diff', '--no-progress', '--', '-', image);
      importer.child.stdout.resume();
      const failure = await pipeline(withoutNames(layer as AsyncIterable<Buffer>, follows), importer.child.stdin).catch(
        (error: unknown) => error,
      );
      // If rbd ended first, its own words say more than the broken pipe.
      const { code } = await importer.ended;
      if (failure && (code === 0 || !/EPIPE|Premature/i.test(messageOf(failure)))) throw failure;
      await rbd.finish(importer, 'rbd import-diff');
    }
  } catch (error) {
    // Likewise for restic, whose end cuts the archive short.
    if (dump.child.stdout.readableEnded) await restic.finish(dump, 'dump');
    dump.child.kill('SIGKILL');
    dump.child.stdout.destroy();
    throw error;
  }
  await restic.finish(dump, 'dump');
  if (reached !== backup.snapshot) throw new Error('The last layer of the backup is missing');
}
