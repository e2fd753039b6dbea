import { setTimeout as sleep } from 'node:timers/promises';

/** Sleeps, but wakes early and quietly when the signal aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}

/**
 * Returns a function to await between the rounds of a long computation. It lets timers and I/O run every 100 ms, so that
 * the worker goes on renewing its leases.
 */
export function breather(): () => Promise<void> {
  let since = Date.now();
  return async () => {
    if (Date.now() - since < 100) return;
    await pause(1);
    since = Date.now();
  };
}
