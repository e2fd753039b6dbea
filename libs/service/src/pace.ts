import { type Key, keyText, type Outcome } from '@spirula/bus';

/** Of the time that passes, a key that is hinted without pause gets one part in so many. */
const parts = 5;
/** A small cluster never works off this much, and so never waits. */
const allowanceMs = 10_000;
const longestRestMs = 5000;

/** For a pass that sums up a whole cluster, and is hinted by every change in it. Only outcomes that `counts` accepts earn a rest. */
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
