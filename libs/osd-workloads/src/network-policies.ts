import { isDeepStrictEqual } from 'node:util';
import { fitName, labels, manager } from '@spirula/api';
import { type Kube, type Manifest, NetworkPolicy, ownerReference } from '@spirula/kube';
import { includeOwnPods, namesRooksPods } from './manifests/selectors.ts';
import type { Scope } from './scope.ts';
import { put } from './shared-objects.ts';

const directions = { Ingress: 'ingress', Egress: 'egress' } as const;

const selectsEveryPod = ({ spec: { podSelector } }: NetworkPolicy): boolean =>
  Object.keys(podSelector.matchLabels ?? {}).length + (podSelector.matchExpressions ?? []).length === 0;

/**
 * Returns NetworkPolicies that allow Spirula's OSDs and prepare Jobs the traffic that the given policies allow Rook's,
 * which they select by the label `app`. A policy cuts the pods that it selects off from all traffic that is not
 * allowed, so none of the returned policies selects a pod that was not already isolated.
 */
export function companionsOf(policies: NetworkPolicy[]): Manifest[] {
  return policies.flatMap((policy) =>
    policy.spec.policyTypes.flatMap((type): Manifest[] => {
      const { metadata, spec } = policy;
      const direction = directions[type];
      const rules = spec[direction] ?? [];
      const allAreCutOff = policies.some((other) => selectsEveryPod(other) && other.spec.policyTypes.includes(type));
      const own = { podSelector: spec.podSelector };
      const subjects = allAreCutOff && namesRooksPods(own, 'podSelector') ? includeOwnPods(own, 'podSelector') : own;
      if (rules.length === 0 || (isDeepStrictEqual(subjects, own) && !namesRooksPods(rules, 'podSelector'))) return [];
      return [
        {
          metadata: {
            name: fitName(`spirula-${direction}.${metadata.name}`, 253),
            namespace: metadata.namespace,
            labels: { [labels.managedBy]: manager },
            ownerReferences: [ownerReference(NetworkPolicy, policy)],
          },
          spec: { ...subjects, policyTypes: [type], [direction]: includeOwnPods(rules, 'podSelector') },
        },
      ];
    }),
  );
}

/**
 * Keeps the policies from `companionsOf` up to date in the namespace of a Rook cluster. Every OsdCluster in that
 * namespace wants the same policies.
 */
export async function putNetworkPolicies(kube: Kube, { namespace, rook }: Scope): Promise<void> {
  if (!rook) return;
  const all = await kube.list(NetworkPolicy, namespace);
  const own = all.filter(({ metadata }) => metadata.labels[labels.managedBy] === manager);
  const wanted = companionsOf(all.filter((policy) => !own.includes(policy)));
  for (const manifest of wanted) await put(kube, NetworkPolicy, manifest);
  for (const policy of own)
    if (!wanted.some(({ metadata }) => metadata.name === policy.metadata.name))
      await kube.remove(NetworkPolicy, policy);
}
