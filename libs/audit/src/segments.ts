import type { KeyObject } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isSignedBy, logFile, parseRecord, type Segment } from './format.ts';

/** A segment to which nothing more is written. */
export interface ClosedSegment {
  file: string;
  firstLine: number;
  /** The day on which it was closed, in UTC. */
  closedOn: string;
}

export const segmentFile = (firstLine: number, closedOn: string): string =>
  `audit-${String(firstLine).padStart(12, '0')}-${closedOn}.jsonl`;

/** Lists the closed segments in a folder, oldest first. */
export async function closedSegments(folder: string): Promise<ClosedSegment[]> {
  return (await readdir(folder)).toSorted().flatMap((file) => {
    const [, firstLine, closedOn] = /^audit-(\d{12})-(\d{4}-\d\d-\d\d)\.jsonl$/.exec(file) ?? [];
    return closedOn === undefined ? [] : { file, firstLine: Number(firstLine), closedOn };
  });
}

/** Returns the signed first line of each closed segment that has one. The names of the files prove nothing. */
export async function signedHeaders(folder: string, key: KeyObject): Promise<Segment[]> {
  const headers: Segment[] = [];
  for (const { file } of await closedSegments(folder)) {
    const [line = ''] = (await text(createReadStream(join(folder, file), { end: 4095 }))).split('\n');
    const record = parseRecord(line);
    if (record?.type === 'segment' && isSignedBy(record, key)) headers.push(record);
  }
  return headers;
}

/** Yields the bytes of a folder's log, leaving out the segments that were closed on a day before `since`. */
export async function* readSegments(folder: string, since = new Date(0)): AsyncGenerator<Buffer> {
  const closed = (await closedSegments(folder)).filter(({ closedOn }) => closedOn >= since.toISOString().slice(0, 10));
  for (const file of [...closed.map((segment) => segment.file), logFile]) yield* createReadStream(join(folder, file));
}
