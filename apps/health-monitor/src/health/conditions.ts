import { type Condition, osdNames, someOf, type Trouble, troubleConditions } from '@spirula/api';

const ownTypes: string[] = Object.values(troubleConditions);

/**
 * Returns an OsdCluster's conditions, with the health conditions brought up to date. If `troubles` is undefined,
 * because Ceph could not be asked, the health conditions are Unknown.
 */
export function withHealth(
  conditions: Condition[],
  troubles: Trouble[] | undefined,
  generation: number,
  now: Date,
): Condition[] {
  const own = Object.entries(troubleConditions).map(([kind, type]): Condition => {
    const names = (troubles ?? []).filter((trouble) => trouble.kind === kind).map(({ osd }) => osdNames([osd]));
    const [status, reason] = !troubles
      ? (['Unknown', 'CephUnreachable'] as const)
      : names.length > 0
        ? (['True', kind] as const)
        : (['False', 'None'] as const);
    const same = conditions.find((old) => old.type === type && old.status === status);
    return {
      type,
      status,
      reason,
      message: someOf(names),
      observedGeneration: generation,
      lastTransitionTime: same?.lastTransitionTime ?? now.toISOString(),
    };
  });
  return [...conditions.filter(({ type }) => !ownTypes.includes(type)), ...own];
}
