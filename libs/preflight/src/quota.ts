import { meetsRequirement } from './affinity.ts';
import type { PodShape, ResourceQuota } from './kinds.ts';
import { type Amounts, amountsOf, describeAmount, sumOf, totalOf } from './resources.ts';

// The API server charges a dry-run pod to a quota without the other new pods, and on top of the pod that it would
// replace. So these pure functions work out the quotas instead.

/** Returns what a pod is charged, under each resource name that a quota may use. */
export function usageOf(pod: PodShape): Amounts {
  const prefixed = (side: 'requests' | 'limits'): Amounts =>
    Object.fromEntries(Object.entries(totalOf(pod, side)).map(([name, amount]) => [`${side}.${name}`, amount]));
  return { pods: 1, 'count/pods': 1, ...totalOf(pod, 'requests'), ...prefixed('requests'), ...prefixed('limits') };
}

function covers({ spec: quota }: ResourceQuota, pod: PodShape): boolean {
  const { activeDeadlineSeconds, affinity, priorityClassName } = pod.spec;
  const { cpu, memory } = sumOf([totalOf(pod, 'requests'), totalOf(pod, 'limits')]);
  const scopes: Record<string, boolean> = {
    Terminating: activeDeadlineSeconds !== undefined,
    NotTerminating: activeDeadlineSeconds === undefined,
    BestEffort: !cpu && !memory,
    NotBestEffort: Boolean(cpu) || Boolean(memory),
    CrossNamespacePodAffinity: [...affinity.podAffinity, ...affinity.podAntiAffinity].some(
      (term) => term.namespaces.length > 0 || term.namespaceSelector,
    ),
  };
  return [
    ...quota.scopes.map((scopeName) => ({ scopeName, operator: 'Exists', values: [] })),
    ...quota.scopeSelector.matchExpressions,
  ].every(({ scopeName, operator, values }) =>
    scopeName === 'PriorityClass' ? meetsRequirement(operator, values, priorityClassName) : scopes[scopeName],
  );
}

export interface Charge {
  pod: PodShape;
  usage: Amounts;
}

/** Says which quota would refuse some of the arriving pods even after the leaving pods have gone, if any would. */
export function exceededQuota(quotas: ResourceQuota[], arriving: Charge[], leaving: PodShape[]): string | undefined {
  for (const quota of quotas) {
    const added = sumOf(arriving.filter(({ pod }) => covers(quota, pod)).map(({ usage }) => usage));
    const freed = sumOf(leaving.filter((pod) => covers(quota, pod)).map(usageOf));
    const used = amountsOf(quota.status.used);
    for (const [name, hard] of Object.entries(amountsOf(quota.status.hard))) {
      const total = (used[name] ?? 0) - (freed[name] ?? 0) + (added[name] ?? 0);
      if (added[name] && total > hard)
        return `${name} would reach ${describeAmount(name, total)}, and the ResourceQuota ${quota.metadata.name} allows ${describeAmount(name, hard)}`;
    }
  }
  return undefined;
}
