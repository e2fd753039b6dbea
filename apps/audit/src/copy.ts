import type { AuditLog, Entry } from '@spirula/audit-log';
import type { Bus } from '@spirula/bus';
import { type Logger, messageOf, pause } from '@spirula/runtime';
import { Counter, Gauge } from 'prom-client';
import { entriesFor, onStream } from './entries.ts';

const writeEveryMs = 1000;
const maxBatch = 1000;

const records = new Counter({ name: 'spirula_audit_records_total', help: 'Records written.', labelNames: ['type'] });
const lag = new Gauge({ name: 'spirula_audit_lag', help: 'Events on the bus that are not in the log yet.' });
// The counter starts at 0, because an alert on an increase needs a value to increase from.
records.inc({ type: 'gap' }, 0);

type Events = Pick<Bus, 'eventRange' | 'follow'>;

/**
 * Copies events into the audit log until the signal aborts. If the bus fails, the function waits and tries again. If a
 * write to the log fails, it throws.
 */
export async function copyEvents(bus: Events, auditLog: AuditLog, log: Logger, signal: AbortSignal): Promise<void> {
  const pending: Entry[] = [];
  let reader: { stream: string; stop: AbortController; ended: Promise<void> } | undefined;
  const stopReading = async (): Promise<void> => {
    reader?.stop.abort();
    await reader?.ended;
    reader = undefined;
  };
  const read = (stream: string): typeof reader => {
    const stop = new AbortController();
    const last = pending.at(-1) ?? auditLog.position;
    pending.push(...onStream(last, stream));
    let seq = last?.stream === stream ? last.seq : 0;
    const ended = bus
      .follow(seq + 1, stop.signal, async (next, text) => {
        pending.push(...entriesFor({ stream, seq }, next, text));
        seq = Math.max(seq, next);
        while (pending.length >= maxBatch && !stop.signal.aborted) await pause(20);
      })
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'the event stream was interrupted'))
      .finally(() => stop.abort());
    return { stream, stop, ended };
  };

  try {
    while (!signal.aborted) {
      const arrived = pending.length;
      const range = await bus.eventRange().catch((error: unknown) => {
        log.warn({ error: messageOf(error) }, 'the bus is not ready');
      });
      if (range && (reader?.stream !== range.stream || reader.stop.signal.aborted)) {
        await stopReading();
        // The pending entries are dropped, because the reader may have carried on in a recreated stream and labelled
        // those entries with the old stream.
        pending.length = 0;
        reader = read(range.stream);
      } else if (range && arrived > 0) {
        // Only the entries that arrived before `eventRange` confirmed the stream are written.
        const entries = pending.splice(0, arrived);
        const checkpoint = await auditLog.append(entries);
        for (const { type } of entries) records.inc({ type });
        log.info({ checkpoint }, 'signed');
      }
      const { position } = auditLog;
      if (range) lag.set(range.last - (position?.stream === range.stream ? position.seq : 0));
      await pause(arrived >= maxBatch && range ? 20 : writeEveryMs, signal);
    }
  } finally {
    await stopReading();
  }
}
