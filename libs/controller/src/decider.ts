import { osdIdsOf, type OsdOperation } from '@spirula/api';
import { pause } from '@spirula/runtime';
import { outline } from './outline.ts';
import { type About, concerning, currentPass, isQuestion, type Rules } from './pass.ts';

/**
 * A decide function that also publishes each decision to the audit trail, and to the service's shadow if it has one.
 */
export type Decider<Args extends unknown[], Step> = ((...args: Args) => Step) & { rules: Rules<Args, Step> };
export type AnyDecider = { rules: Pick<Rules<never[], unknown>, 'name' | 'decide' | 'foreign'> };

export function decider<Args extends unknown[], Step>(rules: Rules<Args, Step>): Decider<Args, Step> {
  const decide = (...args: Args): Step => {
    const pass = currentPass();
    if (!pass) return rules.decide(...args);
    if (rules.about) concerning(rules.about(...args));
    const step = pass.shadowing ? pass.shadowing.decide(pass.key, rules, args) : rules.decide(...args);
    if (isQuestion(step)) return step;
    const facts = (): unknown => outline(rules.brief ? rules.brief(...args) : args.length === 1 ? args[0] : args);
    pass.recorder.decided(pass, rules.name, rules.slot?.(...args) ?? '', step, facts);
    return step;
  };
  return Object.assign(decide, { rules });
}

export function aboutOperation(operation: OsdOperation): About {
  const { metadata, spec, status } = operation;
  return {
    request: operation,
    cluster: spec.cluster,
    operation: metadata.name,
    action: spec.action,
    osds: osdIdsOf(operation),
    node: spec.target.node ?? (status.osds ?? status.moves ?? status.kept)?.[0]?.node,
  };
}

const storeWithinMs = 5000;

/**
 * Call this before a step that cannot be undone. Returns true if the bus has already stored the decision. Otherwise it
 * waits until the bus has, and returns false, because the facts are then no longer fresh enough to act on. Throws if
 * the bus does not store the decision in time.
 */
export async function isOnRecord(): Promise<boolean> {
  const storing = currentPass()?.storing;
  if (!storing) return true;
  const patience = new AbortController();
  const stored = await Promise.race([storing.then(() => true), pause(storeWithinMs, patience.signal)]);
  patience.abort();
  if (stored !== true) throw new Error('NATS has not stored the audit event, without which nothing is destroyed');
  return false;
}
