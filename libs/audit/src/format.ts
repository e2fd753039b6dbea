import { createHash, type KeyObject, sign, verify } from 'node:crypto';
import { z } from 'zod';

export const logFile = 'audit.jsonl';
export const checkpointFile = 'checkpoint.json';

const chained = {
  v: z.literal(1),
  /** The record's line number in the log. */
  n: z.int().min(1),
  /** The SHA-256 of the previous line, exactly as that line was written. */
  prev: z.string(),
  at: z.string(),
};

/**
 * The position of a message on the bus. `stream` identifies the event stream by the time at which it was created, and
 * `seq` is the message's sequence number in that stream.
 */
const position = { stream: z.string(), seq: z.int() };

const Event = z.object({ ...chained, type: z.literal('event'), ...position, event: z.unknown() });
/**
 * Records that the log lacks events, up to and including `seq`. If the stream is a new one, nobody can know how many
 * events are missing.
 */
const Gap = z.object({ ...chained, type: z.literal('gap'), ...position, missing: z.int().optional(), why: z.string() });
export const Checkpoint = z.object({ ...chained, type: z.literal('checkpoint'), signature: z.string() });
export type Checkpoint = z.infer<typeof Checkpoint>;
export type Gap = z.infer<typeof Gap>;

/**
 * The first line of every segment but the first, from which that segment can be checked alone. `oldest` is the number of
 * the first line that is still kept, so that a segment which retention has deleted can be told from one that is missing.
 */
const Segment = z.object({
  ...chained,
  type: z.literal('segment'),
  ...position,
  oldest: z.int(),
  signature: z.string(),
});
export type Segment = z.infer<typeof Segment>;

const AuditRecord = z.discriminatedUnion('type', [Event, Gap, Checkpoint, Segment]);
export type AuditRecord = z.infer<typeof AuditRecord>;

type Unchained<T> = Omit<T, keyof typeof chained>;
export type Entry = Unchained<z.infer<typeof Event>> | Unchained<Gap>;

export const firstHash = '0'.repeat(64);
export const hashOf = (line: string | Buffer): string => createHash('sha256').update(line).digest('hex');

type Signed = Pick<Checkpoint, 'n' | 'prev' | 'at'> | Omit<Segment, 'v' | 'signature'>;

function signedText(head: Signed): Buffer {
  const more = 'oldest' in head ? ` segment ${head.oldest} ${head.seq} ${head.stream}` : '';
  return Buffer.from(`spirula-audit 1 ${head.n} ${head.prev} ${head.at}${more}`);
}

export const signatureOf = (head: Signed, key: KeyObject): string =>
  sign(null, signedText(head), key).toString('base64');

export function isSignedBy(record: Checkpoint | Segment, key: KeyObject): boolean {
  return verify(null, signedText(record), key, Buffer.from(record.signature, 'base64'));
}

/** Parses one line of the log. Returns undefined if the line is not a record of this format. */
export function parseRecord(line: string | Buffer): AuditRecord | undefined {
  try {
    return AuditRecord.parse(JSON.parse(line.toString()));
  } catch {
    return undefined;
  }
}
