import { createPublicKey, type KeyObject } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { type FileHandle, open, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Checkpoint, checkpointFile, type Entry, hashOf, logFile, parseRecord, signatureOf } from './format.ts';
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

/**
 * Writes the audit log in a folder. Callers must make one call at a time, and must open the log again after a call has
 * failed.
 */
export class AuditLog implements AsyncDisposable {
  readonly #folder: string;
  readonly #file: FileHandle;
  readonly #key: KeyObject;
  #end: Pick<Sound, 'lines' | 'head' | 'position'>;

  private constructor(folder: string, file: FileHandle, key: KeyObject, end: Sound) {
    this.#folder = folder;
    this.#file = file;
    this.#key = key;
    this.#end = end;
  }

  /** Opens the log. The whole log is verified first, so that the writer never signs lines that somebody else wrote. */
  static async open(folder: string, key: KeyObject): Promise<AuditLog> {
    const path = join(folder, logFile);
    const anchor = await readCheckpoint(join(folder, checkpointFile));
    await writeFile(path, '', { flag: 'a' });
    const { problem, ...sound } = await verifyLog(createReadStream(path), createPublicKey(key), anchor);
    if (problem && problem.kind !== 'Unsigned')
      throw new Error(
        `${path} is damaged. ${problem.message} Keep it as evidence: move it and ${checkpointFile} aside, and a new log is begun`,
      );
    // An unsigned end is a write that a crash cut short. The unsigned lines are moved aside, and their events are read
    // from the bus again.
    if (problem) {
      const aside = createWriteStream(join(folder, `unsigned-${Date.now()}.jsonl`), { flush: true });
      await pipeline(createReadStream(path, { start: sound.bytes }), aside);
    }
    const file = await open(path, 'a');
    await file.truncate(sound.bytes);
    return new AuditLog(folder, file, key, sound);
  }

  get position(): Sound['position'] {
    return this.#end.position;
  }

  /** Writes the entries and a checkpoint that covers them. Returns the checkpoint once both are on disk. */
  async append(entries: Entry[]): Promise<Checkpoint> {
    const at = new Date().toISOString();
    const end = { ...this.#end };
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
    this.#end = end;

    const path = join(this.#folder, checkpointFile);
    await writeFile(`${path}.new`, `${JSON.stringify(checkpoint)}\n`, { flush: true });
    await rename(`${path}.new`, path);
    return checkpoint;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#file.close();
  }
}
