import { randomBytes } from 'node:crypto';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '@spirula/runtime';
import { extract } from 'tar-stream';
import type { Backup } from './catalogue.ts';
import { type Header, withoutNames } from './layer.ts';
import { type Image, type Rbd, specOf } from './rbd.ts';
import type { Tools } from './save.ts';

export interface Target extends Image {
  dataPool?: string;
  features?: string;
}

export async function requireFree(rbd: Rbd, target: Image): Promise<void> {
  if ((await rbd.images(target)).includes(target.name))
    throw new Error(`The image ${specOf(target)} exists, and a restore never writes over one. Choose another name.`);
}

/** Restores into a new image, which gets its name only once it is whole. */
export async function restoreImage(tools: Tools, backup: Backup, target: Target): Promise<void> {
  const { rbd, warn } = tools;
  await requireFree(rbd, target);
  const partial = specOf({ ...target, name: `spirula-restoring-${randomBytes(4).toString('hex')}` });
  const options = Object.entries({ size: '1M', 'data-pool': target.dataPool, 'image-feature': target.features });
  await rbd.run('create', [partial], ...options.flatMap(([name, value]) => (value ? `--${name}=${value}` : [])));
  try {
    await applyLayers(tools, backup, partial);
    await rbd.run('rename', [partial, specOf(target)]);
  } catch (error) {
    await rbd.run('rm', [partial], '--no-progress').catch((cause: unknown) => warn(messageOf(cause)));
    throw error;
  }
}

async function applyLayers({ restic, rbd }: Tools, backup: Backup, image: string): Promise<void> {
  const dump = restic.start(['dump', '--no-lock', '--archive=tar', backup.id, '/']);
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
