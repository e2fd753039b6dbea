import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { logFile } from './format.ts';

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

/** Yields the bytes of a folder's log, leaving out the segments that were closed on a day before `since`. */
export async function* readSegments(folder: string, since = new Date(0)): AsyncGenerator<Buffer> {
  const closed = (await closedSegments(folder)).filter(({ closedOn }) => closedOn >= since.toISOString().slice(0, 10));
  for (const file of [...closed.map((segment) => segment.file), logFile]) yield* createReadStream(join(folder, file));
}
