import { isDeepStrictEqual } from 'node:util';
import type { ShadowCase } from '@spirula/bus';
import { messageOf } from '@spirula/runtime';
import type { AnyDecider } from '../decider.ts';
import { outline } from '../outline.ts';
import { decode, encode } from './codec.ts';

export interface Difference {
  stable: string;
  shadow: string;
  /** Whether the shadow could not decide at all. */
  failed: boolean;
}

const describe = (step: unknown): string => (JSON.stringify(outline(step)) ?? 'nothing').slice(0, 1000);

/** Makes a decision of the stable track again. Returns the difference, or undefined if the step is the same. */
export function compare(deciders: AnyDecider[], { decider, facts, step }: ShadowCase): Difference | undefined {
  let stable: unknown = 'unreadable';
  try {
    stable = decode(step);
    const rules = deciders.find((one) => one.rules.name === decider)?.rules;
    if (!rules) throw new Error(`It has no rule "${decider}"`);
    const own = encode(rules.decide(...(decode(facts) as never[])), rules.foreign);
    // Equal steps can be encoded differently: their keys may be in another order, or other parts may share one object.
    if (
      own === step ||
      isDeepStrictEqual(outline(decode(own), Infinity, Infinity), outline(stable, Infinity, Infinity))
    )
      return undefined;
    return { stable: describe(stable), shadow: describe(decode(own)), failed: false };
  } catch (error) {
    return { stable: describe(stable), shadow: messageOf(error).slice(0, 1000), failed: true };
  }
}
