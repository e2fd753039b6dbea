import type { Entry } from '@spirula/audit-log';

export interface Position {
  stream: string;
  seq: number;
}

/** The gap that a stream other than the log's last one leaves. */
export function onStream(position: Position | undefined, stream: string): Entry[] {
  if (!position || position.stream === stream) return [];
  const why = `The event stream was made anew. Whatever the old one held after its message ${position.seq} is lost.`;
  return [{ type: 'gap', stream, seq: 0, why }];
}

/** A message's entry, after a gap if the ones before it are gone. Nothing for one that the log has. */
export function entriesFor({ stream, seq: last }: Position, seq: number, text: string): Entry[] {
  if (seq <= last) return [];
  const missing = seq - last - 1;
  const why = `The stream no longer held its messages ${last + 1} to ${seq - 1}.`;
  const gap: Entry[] = missing > 0 ? [{ type: 'gap', stream, seq: seq - 1, missing, why }] : [];
  return [...gap, { type: 'event', stream, seq, event: jsonOrText(text) }];
}

/** It is not parsed as an event, so that fields of a newer version, and anything forged, are kept too. */
function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
