import { type Key, keyText, type Outcome } from '@spirula/bus';

/** A key that is hinted without pause is reconciled for only one part in this many of the time that passes. */
const parts = 5;
/** The idle time that a key can save up. A small cluster never uses up this much, and so never waits. */
const allowanceMs = 10_000;
const longestRestMs = 5000;

/**
 * Limits the share of time that a handler takes, for a reconcile that sums up a whole cluster and is hinted by every
 * change in that cluster. Only a reconcile whose outcome `counts` accepts adds to the delay before the next one.
 */
export function paced<C>(
  handler: (context: C, key: Key) => Promise<Outcome>,
  counts: (outcome: Outcome) => boolean = () => true,
): (context: C, key: Key) => Promise<Outcome> {
  const restsUntil = new Map<string, number>();
  return async (context, key) => {
    const began = Date.now();
    const until = restsUntil.get(keyText(key)) ?? 0;
    if (until > began) return { againInMs: until - began };
    const outcome = await handler(context, key);
    if (!counts(outcome)) return outcome;
    const earned = Math.max(until, began - allowanceMs) + (Date.now() - began) * parts;
    restsUntil.set(keyText(key), Math.min(earned, Date.now() + longestRestMs));
    return outcome;
  };
}
