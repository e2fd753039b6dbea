import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@spirula/runtime';

type NotYet = false | undefined;

/** Polls until `probe` gives something other than false or undefined. A probe that throws is tried again. */
export async function until<T>(
  what: string,
  probe: () => Promise<T | NotYet> | T | NotYet,
  { timeoutMs = 300_000, everyMs = 250 } = {},
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    let lastError = '';
    try {
      const value = await probe();
      if (value !== false && value !== undefined) return value;
    } catch (error) {
      lastError = `: ${messageOf(error)}`;
    }
    if (performance.now() > deadline) throw new Error(`Gave up after ${timeoutMs / 1000} s on ${what}${lastError}`);
    await sleep(everyMs);
  }
}
