import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, truncate, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, pause } from '@spirula/runtime';
import type { Backup, Tags } from './backup.ts';
import { backupFlags, isWhole } from './catalogue.ts';
import { digestOfLayers, isAsSaved, type Layer, layerName, layersOf } from './chain.ts';
import { csiMetadataOf } from './encryption.ts';
import { dropSnapshots, snapshotPrefix } from './leftovers.ts';
import { interrupted } from './program.ts';
import { specOf } from './rbd.ts';
import type { Scratch } from './scratch.ts';
import { madeBy } from './snapshots.ts';
import type { Tools } from './tools.ts';
import type { Volume } from './volumes.ts';

/** A restore applies each in turn. */
const maxLayers = 400;
/** Changes of less than this never call for a new whole export. */
const smallBytes = 256 * 2 ** 20;

const doesNotFit = 'its changes do not fit in the scratch folder';

export interface SaveOptions {
  fsid: string;
  /** The volume's newest backup. */
  previous?: Backup;
  /** Why the whole image is to be read, whatever the last backup is like. */
  whole?: string;
  scratch: Scratch;
}

export interface Saved {
  backup: Backup;
  readBytes: number;
  /** Why the whole image was read. Absent if only its changes were. */
  whole?: string;
}

/** Backs one volume up. Its snapshot stays on the image, as the start of the next run's changes. */
export async function save(tools: Tools, volume: Volume, options: SaveOptions): Promise<Saved> {
  const { restic, rbd } = tools;
  const { fsid, previous, whole } = options;
  const { image, lost } = volume;
  interrupted.throwIfAborted();
  if (lost !== undefined) throw new Error(lost);
  const names = (await rbd.snapshots(image)).map(({ name }) => name);
  const base = previous?.image === specOf(image) && names.includes(previous.snapshot) ? previous : undefined;
  await dropSnapshots(tools, image, names, base?.snapshot);
  const layers = base && whole === undefined ? layersOf(restic, base) : undefined;
  layers?.catch(() => {});

  // Backups are ordered by their time, which restic takes in whole seconds.
  if (previous && Math.abs(Date.now() - previous.time.getTime()) < 1000) await pause(1000);
  const time = new Date(Math.floor(Date.now() / 1000) * 1000);
  const snapshot = `${snapshotPrefix(tools)}${time.toISOString().replaceAll(/[-:]|\.000/g, '')}-${randomBytes(3).toString('hex')}`;
  await rbd.run('snap create', [`${specOf(image)}@${snapshot}`], '--no-progress');
  let saved: Saved;
  try {
    const shot = new Shot(tools, volume, { fsid, snapshot, csiMetadata: await csiMetadataOf(tools, volume) }, time);
    const why = whole ?? (previous ? "the last backup's snapshot is gone" : 'it is the first');
    const changes = base && layers ? await shot.saveChanges(base, await layers.catch(() => []), options.scratch) : why;
    saved = typeof changes === 'string' ? { ...(await shot.saveWhole()), whole: changes } : changes;
  } catch (error) {
    await dropSnapshots(tools, image, [snapshot]);
    throw error;
  }
  await dropSnapshots(tools, image, base ? [base.snapshot] : []);
  return saved;
}

// rbd does not notice that a snapshot is removed while it reads, and takes what is gone for holes.
// restic saves nothing if its command fails.
const exportAndCheck = 'rbd export-diff --no-progress -- "$1" - && rbd info -- "$1" > /dev/null';

type ShotTags = Pick<Tags, 'fsid' | 'snapshot' | 'csiMetadata'>;

/** One RBD snapshot on its way into the repository. */
class Shot {
  readonly #tools: Tools;
  readonly #volume: Volume;
  readonly #tags: ShotTags;
  readonly #time: Date;

  constructor(tools: Tools, volume: Volume, tags: ShotTags, time: Date) {
    this.#tools = tools;
    this.#volume = volume;
    this.#tags = tags;
    this.#time = time;
  }

  get #spec(): string {
    return `${specOf(this.#volume.image)}@${this.#tags.snapshot}`;
  }

  async saveWhole(): Promise<Saved> {
    const size = await this.#size();
    const source = ['--force', '--stdin-from-command', `--stdin-filename=${layerName(0)}`];
    return this.#commit(size, [], [...source, '--', 'sh', '-c', exportAndCheck, 'sh', this.#spec]).catch(
      (cause: unknown) => {
        throw /command failed/.test(messageOf(cause))
          ? new Error('The export stopped halfway, and nothing was saved', { cause })
          : cause;
      },
    );
  }

  /**
   * Adds a layer to the base's. Those get empty stand-ins of their size and time, so that restic links them without
   * reading, and the new backup needs no other. Returns the reason if the whole image must be read instead.
   */
  async saveChanges(base: Backup, layers: Layer[], scratch: Scratch): Promise<Saved | string> {
    if (base.damaged || !isAsSaved(base, layers)) return 'the last backup is damaged';
    if (base.linked === undefined && base.layers > 1) return "the last backup's layers have no digest";
    if (layers.length >= maxLayers) return `it has ${maxLayers} layers`;
    const [first = 0, ...later] = layers.map(({ size }) => size);
    const worthwhile = later.reduce((left, size) => left - size, Math.max(first, smallBytes));
    const folder = await mkdtemp(join(scratch.folder, 'volume-')).catch(() => {});
    if (!folder) return doesNotFit;
    let readBytes = 0;
    /** Returns the reason if there is to be no layer with that many more bytes. */
    const take = (bytes: number): string | undefined => {
      readBytes += bytes;
      scratch.freeBytes -= bytes;
      return readBytes > worthwhile ? 'its changes have outgrown it' : scratch.freeBytes < 0 ? doesNotFit : undefined;
    };
    try {
      const refusal = await this.#export(base, join(folder, layerName(base.layers)), take);
      if (refusal !== undefined) return refusal;
      const size = await this.#size(base.snapshot);
      try {
        for (const [index, layer] of layers.entries()) {
          const path = join(folder, layerName(index));
          await writeFile(path, '', { flag: 'wx' });
          await truncate(path, layer.size);
          await utimes(path, layer.mtime, layer.mtime);
        }
        await utimes(join(folder, layerName(base.layers)), this.#time, this.#time);
        const result = await this.#commit(size, layers, [`--parent=${base.id}`, '--ignore-inode', '.'], folder);
        return { ...result, readBytes };
      } catch (error) {
        return `the last backup cannot be built on (${messageOf(error)})`;
      }
    } finally {
      await rm(folder, { recursive: true, force: true });
      scratch.freeBytes += readBytes;
    }
  }

  /** Writes the changes to a file. Returns the reason if it gave up for their size. */
  async #export(base: Backup, path: string, take: (bytes: number) => string | undefined): Promise<string | undefined> {
    const { rbd } = this.#tools;
    const exporter = rbd.start('export-diff', '--no-progress', `--from-snap=${base.snapshot}`, '--', this.#spec, '-');
    let refusal: string | undefined;
    const counted = async function* (chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      for await (const chunk of chunks) {
        refusal = take(chunk.length);
        if (refusal !== undefined) return;
        yield chunk;
      }
    };
    try {
      // A write stream of Node 20.0 would take a short write, as on a full disk, for a whole one.
      await writeFile(path, counted(exporter.child.stdout), { mode: 0o600 });
      if (refusal === undefined)
        await rbd.finish(exporter, 'The export stopped halfway, and nothing was saved. rbd export-diff');
      return refusal;
    } catch (error) {
      // Something else has filled the folder.
      if ((error as NodeJS.ErrnoException).code === 'ENOSPC') return doesNotFit;
      throw error;
    } finally {
      exporter.child.kill('SIGKILL');
    }
  }

  /** The snapshot's size. Throws if it, or the other one, is gone. */
  async #size(other = this.#tags.snapshot): Promise<number> {
    const all = await this.#tools.rbd.snapshots(this.#volume.image);
    const own = all.find(({ name }) => name === this.#tags.snapshot);
    if (!own || !all.some(({ name }) => name === other)) throw new Error('Its snapshot was removed while it was read');
    return own.size;
  }

  async #commit(size: number, earlier: Layer[], source: string[], cwd?: string): Promise<Saved> {
    const { restic, rbd } = this.#tools;
    const volume = this.#volume;
    const layers = earlier.length + 1;
    const tags = {
      ...volume,
      ...this.#tags,
      format: '1',
      image: specOf(volume.image),
      size,
      layers,
      linked: digestOfLayers(earlier),
    } as const;
    const time = `--time=${this.#time.toISOString().slice(0, 19).replace('T', ' ')}`;
    const args = ['backup', '--json', '--quiet', `--host=${volume.clusterId}`, time, ...backupFlags(tags), ...source];
    const output = await restic.run(args, { cwd, env: rbd.env, giveUpAt: /storing the file again/ });
    const result = madeBy(output);
    if (!isWhole(result, layers)) throw new Error('restic did not link its layers');
    const { snapshot_id: id, total_bytes_processed: bytes } = result;
    const backup = { ...tags, id, time: this.#time, bytes, protected: false, rewritten: false, damaged: false };
    return { backup, readBytes: bytes };
  }
}
