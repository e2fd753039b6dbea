import type { z } from 'zod';
import type { Command, Commands } from './rados.ts';
import { parseReply } from './replies.ts';

/**
 * How old an answer may be. Whatever acts needs an answer of `now`. Whatever only watches or waits takes a `recent` one,
 * which is reused for longer the larger it is, so that watching a large cluster costs no more than watching a small one.
 */
export type Age = 'now' | 'recent';

/** A reply of up to this size is never reused, so a small cluster is always seen as it is now. */
const freeBytes = 128_000;
/** On average, a question that is asked for `recent` answers reads no more than this in a second. */
const usualBytesPerSecond = 100_000;
const longestKept = 4_000_000;

export const reusableUntil = (bytes: number, bytesPerSecond = usualBytesPerSecond): number =>
  Date.now() + (1000 * (bytes - freeBytes)) / bytesPerSecond;

/** A repeated question may take up one part in so many of the time, once it has used up a burst. */
const [parts, burstMs] = [2, 5000];
/** No answer counts for more than this, since one that took longer was probably held up by an election. */
const dearestMs = 5000;

/**
 * Limits how fast a question is repeated whose answer must be of `now`, but is large. It goes by the time that the
 * answers take, so it leaves a busy monitor more rest than an idle one.
 */
export class Allowance {
  /** The time by which the answers so far would have been read at the allowed rate. */
  #paidAt = 0;

  /** Counts an answer of this size, which was asked for at `askedAt` and has just been parsed. */
  spend(bytes: number, askedAt: number): void {
    if (bytes <= freeBytes) return;
    this.#paidAt = Math.max(this.#paidAt, askedAt) + parts * Math.min(Date.now() - askedAt, dearestMs);
  }

  waitMs(): number {
    return Math.max(0, this.#paidAt - burstMs - Date.now());
  }
}

/** Sends questions to Ceph and parses the replies. Callers may share a result, so they must not modify it. */
export class Answers {
  readonly #commands: Commands;
  readonly #parsed = new Map<z.ZodType, { text: string; value: unknown }>();
  readonly #reusable = new Map<string, { until: number; value: unknown }>();

  constructor(commands: Commands) {
    this.#commands = commands;
  }

  async ask<T>(to: 'mon' | 'mgr', schema: z.ZodType<T>, command: Command): Promise<T> {
    return parseReply(schema, await this.#commands.send(to, command));
  }

  /** Sends a question that is repeated often. A reply that is identical to the previous reply is not parsed again. */
  async poll<T>(
    to: 'mon' | 'mgr',
    schema: z.ZodType<T>,
    command: Command,
    age: Age = 'now',
    bytesPerSecond?: number,
  ): Promise<T> {
    for (const [question, { until }] of this.#reusable) if (until <= Date.now()) this.#reusable.delete(question);
    const question = JSON.stringify(command);
    const kept = this.#reusable.get(question);
    if (kept && age === 'recent') return kept.value as T;

    const text = await this.#commands.send(to, command);
    const last = this.#parsed.get(schema);
    const value = last?.text === text ? (last.value as T) : parseReply(schema, text);
    if (text.length <= longestKept) this.#parsed.set(schema, { text, value });
    // A recent answer is never older than one that somebody has been given already.
    if (kept || age === 'recent')
      this.#reusable.set(question, { until: reusableUntil(text.length, bytesPerSecond), value });
    return value;
  }
}
