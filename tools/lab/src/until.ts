import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@spirula/runtime';

/** A probe throws this to say how far things are. Each message that it has not given before begins the timeout anew. */
export class Progress extends Error {}

/** A probe throws this when what is waited for can no longer happen. The wait then fails at once. */
export class Hopeless extends Error {}

type NotYet = false | undefined;

/** Polls until `probe` gives something other than false or undefined. A probe that throws is tried again. */
export async function until<T>(
  what: string,
  probe: () => Promise<T | NotYet> | T | NotYet,
  { timeoutMs = 300_000, everyMs = 250 } = {},
): Promise<T> {
  let deadline = performance.now() + timeoutMs;
  const reached = new Set<string>();
  for (;;) {
    let lastError = '';
    try {
      const value = await probe();
      if (value !== false && value !== undefined) return value;
    } catch (error) {
      lastError = `: ${messageOf(error)}`;
      if (error instanceof Hopeless) throw new Error(`Gave up on ${what}${lastError}`);
      if (error instanceof Progress && !reached.has(error.message)) {
        reached.add(error.message);
        deadline = performance.now() + timeoutMs;
      }
    }
    if (performance.now() > deadline) throw new Error(`Gave up after ${timeoutMs / 1000} s on ${what}${lastError}`);
    await sleep(everyMs);
  }
}
