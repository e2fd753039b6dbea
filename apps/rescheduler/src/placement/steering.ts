import { isDeepStrictEqual } from 'node:util';
import { type Change, type NodeTerm, Steering, type Toleration } from '@spirula/api';
import { mergePlacements, requiring } from '@spirula/disks';
import { isMap } from '@spirula/storage-spec';

/** Servers and operators drop empty strings, lists and maps, so values are written and compared without them. */
function tidy(value: unknown): unknown {
  if (Array.isArray(value))
    return value.length > 0 ? value.map((item) => tidy(item) ?? (isMap(item) ? {} : item)) : undefined;
  if (!isMap(value)) return value === '' || value === null ? undefined : value;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, tidy(inner)])
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export const isSame = (a: unknown, b: unknown): boolean => isDeepStrictEqual(tidy(a), tidy(b));

export const without = (all: Toleration[] = [], some: Toleration[] = []): Toleration[] =>
  all.filter((one) => !some.some((other) => isSame(one, other)));

export const joined = (first: Toleration[] = [], more: Toleration[] = []): Toleration[] =>
  more.reduce((all, one) => [...all, ...without([one], all)], first);

/**
 * Adds node selector terms and tolerations. A node must then meet both the existing affinity and `terms`. No existing
 * requirement or toleration is lost.
 */
export function narrowed({ nodeAffinity, tolerations }: Steering, terms: NodeTerm[], more: Toleration[]): Steering {
  const present = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  // Empty terms are dropped. An empty term matches no node, but would match some once it had the new requirements.
  const meant = (present ?? []).filter((term) => tidy(term) !== undefined);
  const existing = { ...nodeAffinity, ...requiring(...meant).nodeAffinity };
  const both = mergePlacements({ nodeAffinity: existing }, requiring(...terms)).nodeAffinity;
  return Steering.parse(
    tidy({ nodeAffinity: isSame(present, terms) ? nodeAffinity : both, tolerations: joined(tolerations, more) }),
  );
}

/** Whether the change is in effect. It still is if others have added tolerations. */
export function holds(live: Steering, { from, after }: Pick<Change, 'from' | 'after'>): boolean {
  const dropped = without(from.tolerations, after.tolerations);
  return (
    isSame(live.nodeAffinity, after.nodeAffinity) &&
    without(after.tolerations, live.tolerations).length === 0 &&
    without(dropped, live.tolerations).length === dropped.length
  );
}

/** The value that takes a change back to `goal`, and keeps whatever others have written since. */
export function reverted(live: Steering, { from, after }: Pick<Change, 'from' | 'after'>, goal: Steering): Steering {
  if (isSame(live, after) || isSame(live, from)) return goal;
  const tolerations = without(live.tolerations, without(after.tolerations, goal.tolerations));
  return {
    nodeAffinity: isSame(live.nodeAffinity, after.nodeAffinity) ? goal.nodeAffinity : live.nodeAffinity,
    tolerations: tolerations.length > 0 ? tolerations : undefined,
  };
}
