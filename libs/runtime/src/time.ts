import { setTimeout as sleep } from 'node:timers/promises';

/** Sleeps, but wakes early and quietly when the signal aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}
