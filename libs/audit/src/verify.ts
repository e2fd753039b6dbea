import type { KeyObject } from 'node:crypto';
import { type Checkpoint, firstHash, type Gap, hashOf, isSignedBy, parseRecord } from './format.ts';
import { linesOf } from './lines.ts';

/** The part of the log that ends with its last valid checkpoint. */
export interface Sound {
  lines: number;
  bytes: number;
  head: string;
  events: number;
  signedAt?: string;
  /** The first line that retention has kept, as the last segment states it. */
  oldest: number;
  /** The first line that was read. It is not line 1 if earlier segments are gone, or were not given. */
  first?: { n: number; at: string };
  /** The position of the last bus message that this part of the log accounts for. */
  position?: { stream: string; seq: number };
}

export interface Problem {
  kind:
    | 'Unreadable'
    | 'OutOfOrder'
    | 'Edited'
    | 'BadSignature'
    | 'Skipped'
    | 'Unsigned'
    | 'Cut'
    | 'Replaced'
    | 'Partial';
  line: number;
  message: string;
}

export interface Verdict extends Sound {
  /** The gaps that the log itself records. */
  gaps: Gap[];
  /** The first problem in the log. Nothing after that problem can be trusted. */
  problem?: Problem;
}

/**
 * Checks a log's hash chain and signatures. `anchor` is a checkpoint that was kept apart from the log. Without an
 * anchor, a log whose end was cut off cannot be detected.
 */
export async function verifyLog(log: AsyncIterable<Buffer>, key: KeyObject, anchor?: Checkpoint): Promise<Verdict> {
  let sound: Sound = { lines: 0, bytes: 0, head: firstHash, events: 0, oldest: 1 };
  const seen = { ...sound };
  const gaps: Gap[] = [];
  const verdict = (problem?: Problem): Verdict => ({
    ...sound,
    gaps: gaps.filter(({ n }) => n <= sound.lines),
    problem,
  });
  const fail = (kind: Problem['kind'], line: number, message: string): Verdict => verdict({ kind, line, message });
  if (anchor && !isSignedBy(anchor, key))
    return fail('BadSignature', anchor.n, 'The checkpoint that was given is not signed by this key.');

  let torn = false;
  for await (const { bytes, whole } of linesOf(log)) {
    torn = !whole;
    if (torn) break;
    const record = parseRecord(bytes);
    if (!seen.first && record?.type === 'segment') Object.assign(seen, { lines: record.n - 1, head: record.prev });
    const n = seen.lines + 1;
    if (!record) return fail('Unreadable', n, `Line ${n} is not a record of format 1.`);
    if (record.n !== n)
      return fail('OutOfOrder', n, `Line ${n} holds record ${record.n}: records were removed, added or reordered.`);
    if (record.prev !== seen.head)
      return fail('Edited', n, `Line ${n} does not follow from the line before it: one of the two was changed.`);
    seen.first ??= { n, at: record.at };
    Object.assign(seen, { lines: n, bytes: seen.bytes + bytes.length + 1, head: hashOf(bytes) });
    if (n === anchor?.n && (record.type !== 'checkpoint' || record.signature !== anchor.signature))
      return fail('Replaced', n, `Line ${n} is not the checkpoint that was given: it belongs to another log.`);

    if (record.type === 'checkpoint' || record.type === 'segment') {
      if (!isSignedBy(record, key))
        return fail('BadSignature', n, `The ${record.type} on line ${n} is not signed by this key.`);
      if (record.type === 'segment')
        Object.assign(seen, { oldest: record.oldest, position: { stream: record.stream, seq: record.seq } });
      sound = { ...seen, signedAt: record.at };
      continue;
    }
    const { stream, seq } = record;
    if (record.type === 'gap') gaps.push(record);
    else if (seq !== (seen.position?.seq ?? 0) + 1 || stream !== (seen.position?.stream ?? stream))
      return fail('Skipped', n, `Events are missing before line ${n}, and no gap is recorded.`);
    else seen.events++;
    seen.position = { stream, seq };
  }

  if (anchor && anchor.n > sound.lines)
    return fail(
      'Cut',
      seen.lines + 1,
      `The log ends at line ${seen.lines}, but had ${anchor.n} lines at ${anchor.at}.`,
    );
  if (torn || seen.lines > sound.lines)
    return fail('Unsigned', sound.lines + 1, `No checkpoint covers the lines from ${sound.lines + 1} on.`);
  const [first, oldest] = [seen.first?.n ?? 1, seen.oldest];
  if (first > oldest)
    return fail(
      'Partial',
      oldest,
      `The lines from ${oldest} to ${first - 1} are in segments that are missing. Give the whole folder.`,
    );
  return verdict();
}
