import { createPublicKey, type KeyObject } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { type FileHandle, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Checkpoint, checkpointFile, type Entry, hashOf, logFile, parseRecord, signatureOf } from './format.ts';
import { closedSegments, segmentFile, signedHeaders } from './segments.ts';
import { type Sound, verifyLog } from './verify.ts';

/** Reads a checkpoint from a file. Returns undefined if the file does not exist. */
export async function readCheckpoint(path: string): Promise<Checkpoint | undefined> {
  const text = await readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  });
  if (text === undefined) return undefined;
  const record = parseRecord(text.replace(/^\uFEFF/, ''));
  if (record?.type !== 'checkpoint') throw new Error(`${path} is not a checkpoint of an audit log`);
  return record;
}

export interface Rotation {
  /** A segment is closed at this size. The writer's start takes as long as checking one segment. */
  segmentBytes: number;
  /** A segment is deleted once it has been closed for this many days. With 0, none is. */
  retentionDays: number;
}

const dayMs = 86_400_000;
/** A segment is closed at this age too, so that retention also reaches a quiet log. */
const longestOpenMs = 30 * dayMs;
const nextFile = `${logFile}.next`;

/**
 * Writes the audit log in a folder. Callers must make one call at a time, and must open the log again after a call has
 * failed.
 */
export class AuditLog implements AsyncDisposable {
  readonly #folder: string;
  readonly #key: KeyObject;
  readonly #rotation: Rotation;
  #file: FileHandle;
  #end: Omit<Sound, 'events'>;

  private constructor(folder: string, file: FileHandle, key: KeyObject, end: Sound, rotation: Rotation) {
    this.#folder = folder;
    this.#file = file;
    this.#key = key;
    this.#end = end;
    this.#rotation = rotation;
  }

  /** Opens the log. Its last segment is verified first, so that the writer never signs lines that somebody else wrote. */
  static async open(folder: string, key: KeyObject, rotation: Partial<Rotation> = {}): Promise<AuditLog> {
    const path = join(folder, logFile);
    // A crash between the two renames of a rotation leaves the new segment under its first name.
    if (!existsSync(path) && existsSync(join(folder, nextFile))) await rename(join(folder, nextFile), path);
    const anchor = await readCheckpoint(join(folder, checkpointFile));
    await writeFile(path, '', { flag: 'a' });
    const { problem, ...sound } = await verifyLog(createReadStream(path), createPublicKey(key), anchor);
    if (problem && problem.kind !== 'Unsigned' && problem.kind !== 'Partial')
      throw new Error(
        `${path} is damaged. ${problem.message} Keep it as evidence: move it, the earlier segments and ${checkpointFile} aside, and a new log is begun`,
      );
    // An unsigned end is a write that a crash cut short. The unsigned lines are moved aside, and their events are read
    // from the bus again.
    if (problem?.kind === 'Unsigned') {
      const aside = createWriteStream(join(folder, `unsigned-${Date.now()}.jsonl`), { flush: true });
      await pipeline(createReadStream(path, { start: sound.bytes }), aside);
    }
    const file = await open(path, 'a');
    await file.truncate(sound.bytes);
    return new AuditLog(folder, file, key, sound, { segmentBytes: 2 ** 24, retentionDays: 0, ...rotation });
  }

  get position(): Sound['position'] {
    return this.#end.position;
  }

  /** Writes the entries and a checkpoint that covers them. Returns the checkpoint once both are on disk. */
  async append(entries: Entry[]): Promise<Checkpoint> {
    const at = new Date().toISOString();
    const { bytes, first } = this.#end;
    if (first && (bytes >= this.#rotation.segmentBytes || Date.parse(at) - Date.parse(first.at) > longestOpenMs))
      await this.#rotate(first, at);
    const end = { first: { n: 1, at }, ...this.#end };
    let text = '';
    const chain = <T extends object>(make: (link: { n: number; prev: string; at: string }) => T): T => {
      const record = make({ n: ++end.lines, prev: end.head, at });
      const line = JSON.stringify(record);
      end.head = hashOf(line);
      text += `${line}\n`;
      return record;
    };
    for (const entry of entries) {
      chain((link) => ({ v: 1, ...link, ...entry }));
      end.position = { stream: entry.stream, seq: entry.seq };
    }
    const checkpoint = chain<Checkpoint>((link) => ({
      v: 1,
      ...link,
      type: 'checkpoint',
      signature: signatureOf(link, this.#key),
    }));
    await this.#file.appendFile(text);
    await this.#file.datasync();
    this.#end = { ...end, bytes: end.bytes + Buffer.byteLength(text) };

    const path = join(this.#folder, checkpointFile);
    await writeFile(`${path}.new`, `${JSON.stringify(checkpoint)}\n`, { flush: true });
    await rename(`${path}.new`, path);
    return checkpoint;
  }

  /** Closes the segment, begins the next, and deletes those that have expired. */
  async #rotate(first: { n: number; at: string }, at: string): Promise<void> {
    const inFolder = (file: string): string => join(this.#folder, file);
    const { retentionDays } = this.#rotation;
    const closed = await closedSegments(this.#folder);
    const { lines, head, position = { stream: '', seq: 0 } } = this.#end;
    // The lines before a segment's first are older than that is. So they have expired if it has.
    const starts = [...(await signedHeaders(this.#folder, createPublicKey(this.#key))), first];
    const expired = starts.filter(
      (start) => retentionDays > 0 && Date.parse(start.at) + retentionDays * dayMs < Date.parse(at),
    );
    const oldest = Math.max(this.#end.oldest, ...expired.map(({ n }) => n));
    const header = { n: lines + 1, prev: head, at, type: 'segment', ...position, oldest } as const;
    const line = JSON.stringify({ v: 1, ...header, signature: signatureOf(header, this.#key) });

    await writeFile(inFolder(nextFile), `${line}\n`, { flush: true });
    await this.#file.close();
    await rename(inFolder(logFile), inFolder(segmentFile(first.n, at.slice(0, 10))));
    await rename(inFolder(nextFile), inFolder(logFile));
    this.#file = await open(inFolder(logFile), 'a');
    // The renames must be on disk before a checkpoint can refer to a line of the new segment.
    await using directory = await open(this.#folder);
    await directory.sync();
    this.#end = {
      lines: header.n,
      head: hashOf(line),
      bytes: line.length + 1,
      first: { n: header.n, at },
      position,
      oldest,
    };
    for (const { file } of closed.filter(({ firstLine }) => firstLine < oldest)) await rm(inFolder(file));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#file.close();
  }
}
