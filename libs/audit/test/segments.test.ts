import { generateKeyPairSync } from 'node:crypto';
import { mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import {
  AuditLog,
  checkpointFile,
  logFile,
  readCheckpoint,
  readSegments,
  type Verdict,
  verifyLog,
} from '../src/index.ts';
import { closedSegments } from '../src/segments.ts';

const { privateKey, publicKey } = generateKeyPairSync('ed25519');
let folder: string;

/** Opens the log anew for each day, and writes one event, which fills a segment. */
async function writeOn(...days: number[]): Promise<void> {
  for (const day of days) {
    vi.setSystemTime(Date.UTC(2027, 0, day));
    await using log = await AuditLog.open(folder, privateKey, { segmentBytes: 1, retentionDays: 10 });
    await log.append([{ type: 'event', stream: 'first', seq: (log.position?.seq ?? 0) + 1, event: { day } }]);
  }
}

const verify = async (): Promise<Verdict> =>
  verifyLog(readSegments(folder), publicKey, await readCheckpoint(join(folder, checkpointFile)));
const segment = async (index: number): Promise<string> =>
  join(folder, (await closedSegments(folder))[index]?.file ?? '');

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'audit-'));
  await writeOn(1, 2, 3, 4);
});
afterEach(async () => {
  vi.useRealTimers();
  await rm(folder, { recursive: true });
});

test('the segments are one chain', async () => {
  expect(await closedSegments(folder)).toHaveLength(3);
  expect(await verify()).toMatchObject({ events: 4, first: { n: 1 }, problem: undefined });
});

test('the writer reads only the last segment, and an edit of an earlier one is still caught', async () => {
  await writeFile(await segment(1), (await readFile(await segment(1), 'utf8')).replace('"day":2', '"day":9'));
  await writeOn(5);
  expect((await verify()).problem).toMatchObject({ kind: 'Edited' });
});

test('retention deletes the oldest segments, and what is left is whole', async () => {
  await writeOn(14);
  expect((await closedSegments(folder)).map(({ closedOn }) => closedOn)).toEqual(['2027-01-04', '2027-01-14']);
  expect(await verify()).toMatchObject({ events: 3, first: { n: 6 }, problem: undefined });
});

test.each([
  [0, 'Partial'],
  [1, 'OutOfOrder'],
])('the loss of segment %d is caught, also after later rotations', async (index, kind) => {
  await rm(await segment(index));
  await writeOn(5, 6);
  expect((await verify()).problem).toMatchObject({ kind });
});

test('a file with an old name does not make retention excuse the loss of a segment', async () => {
  await rm(await segment(0));
  await writeFile(join(folder, 'audit-000000000001-2000-01-01.jsonl'), '');
  await writeOn(5);
  expect((await verify()).problem).toMatchObject({ kind: 'Partial' });
});

test('a first line cannot be made to say that retention has deleted more', async () => {
  for (let left = 3; left > 0; left--) await rm(await segment(0));
  const path = join(folder, logFile);
  await writeFile(path, (await readFile(path, 'utf8')).replace('"oldest":1', '"oldest":9'));
  expect((await verify()).problem).toMatchObject({ kind: 'BadSignature' });
});

test('a rotation that was cut short between its renames is finished', async () => {
  await rename(join(folder, logFile), join(folder, `${logFile}.next`));
  await writeOn(5);
  expect(await verify()).toMatchObject({ events: 5, problem: undefined });
});
