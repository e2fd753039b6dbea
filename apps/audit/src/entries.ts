import type { Entry } from '@spirula/audit-log';

export interface Position {
  stream: string;
  seq: number;
}

/** Returns a gap entry if `stream` is not the stream that the log's last entry came from, and otherwise no entry. */
export function onStream(position: Position | undefined, stream: string): Entry[] {
  if (!position || position.stream === stream) return [];
  const why = `The event stream was made anew. Whatever the old one held after its message ${position.seq} is lost.`;
  return [{ type: 'gap', stream, seq: 0, why }];
}

/**
 * Returns the log entry for a message, preceded by a gap entry if the messages before it are gone from the stream.
 * Returns no entry for a message that the log already has.
 */
export function entriesFor({ stream, seq: last }: Position, seq: number, text: string): Entry[] {
  if (seq <= last) return [];
  const missing = seq - last - 1;
  const why = `The stream no longer held its messages ${last + 1} to ${seq - 1}.`;
  const gap: Entry[] = missing > 0 ? [{ type: 'gap', stream, seq: seq - 1, missing, why }] : [];
  return [...gap, { type: 'event', stream, seq, event: jsonOrText(text) }];
}

/** The text is not checked against the event schema, so that a newer version's fields, and forgeries, are kept too. */
function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
