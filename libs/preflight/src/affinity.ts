import type { StringMap } from '@spirula/api';
import { type Host, meetsAffinity, untolerated } from '@spirula/disks';
import type { LabelSelector, PodShape, PodSpec, PodTerm, SpreadConstraint } from './kinds.ts';

// These pure functions apply the scheduler's rules about labels: node affinity, inter-pod affinity and topology spread.

/** A pod that is bound to a node. */
export interface BoundPod {
  namespace: string;
  labels: StringMap;
  node: string;
  terminating?: boolean;
}

/** The cluster's nodes, namespaces and pods. They may be empty for a pod whose spec does not refer to other pods. */
export interface Topology {
  hosts: Map<string, Host>;
  /** The labels of each namespace. */
  namespaces: Map<string, StringMap>;
  pods: BoundPod[];
}

export function meetsRequirement(operator: string, values: string[], value: string | undefined): boolean {
  const found = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
  return found !== operator.includes('Not');
}

/** Returns whether a selector matches the labels. An absent selector matches nothing, and an empty one everything. */
export function selects(selector: LabelSelector | undefined, labels: StringMap): boolean {
  return (
    selector !== undefined &&
    Object.entries(selector.matchLabels).every(([key, value]) => labels[key] === value) &&
    selector.matchExpressions.every(({ key, operator, values }) => meetsRequirement(operator, values, labels[key]))
  );
}

export function matchesNode({ nodeSelector, affinity }: PodSpec, { name, labels }: Host): boolean {
  return (
    Object.entries(nodeSelector).every(([key, value]) => labels[key] === value) && meetsAffinity(affinity, name, labels)
  );
}

/** Returns whether an affinity term matches `pod`. `home` is the namespace of the pod that declares the term. */
function isMeantBy(term: PodTerm, home: string, pod: Omit<BoundPod, 'node'>, { namespaces }: Topology): boolean {
  const inNamespace =
    term.namespaces.length === 0 && !term.namespaceSelector
      ? pod.namespace === home
      : term.namespaces.includes(pod.namespace) || selects(term.namespaceSelector, namespaces.get(pod.namespace) ?? {});
  return inNamespace && selects(term.labelSelector, pod.labels);
}

/**
 * Returns why inter-pod affinity or anti-affinity keeps the pod off a node, if it does. `neighbours` are the pods on
 * that node.
 */
export function affinityConflict(
  { metadata, spec }: PodShape,
  host: Host,
  neighbours: PodShape[],
  topology: Topology,
): string | undefined {
  const { podAffinity, podAntiAffinity } = spec.affinity;
  const isNear = ({ topologyKey: key }: PodTerm, { node }: BoundPod): boolean =>
    key in host.labels && topology.hosts.get(node)?.labels[key] === host.labels[key];
  const isMeant = (term: PodTerm, pod: Omit<BoundPod, 'node'>): boolean =>
    isMeantBy(term, metadata.namespace, pod, topology);

  const repelling = podAntiAffinity.find((term) =>
    topology.pods.some((pod) => isNear(term, pod) && isMeant(term, pod)),
  );
  if (repelling) return `its podAntiAffinity matches another pod with the same ${repelling.topologyKey}`;
  const rival = neighbours.find((other) =>
    other.spec.affinity.podAntiAffinity.some(
      (term) => term.topologyKey in host.labels && isMeantBy(term, other.metadata.namespace, metadata, topology),
    ),
  );
  if (rival) return `the podAntiAffinity of ${rival.metadata.namespace}/${rival.metadata.name} matches it`;

  const meetsAll = (pod: Omit<BoundPod, 'node'>): boolean => podAffinity.every((term) => isMeant(term, pod));
  const partners = topology.pods.filter(meetsAll);
  // The first of a group of pods that attract each other may go anywhere.
  const isFirst = partners.length === 0 && meetsAll(metadata);
  const unmet = podAffinity.find((term) =>
    isFirst ? !(term.topologyKey in host.labels) : !partners.some((pod) => isNear(term, pod)),
  );
  return unmet && `its podAffinity matches no pod with the same ${unmet.topologyKey}`;
}

/** Returns why one of the pod's topologySpreadConstraints keeps it off a node, if one does. */
export function spreadConflict({ metadata, spec }: PodShape, host: Host, topology: Topology): string | undefined {
  const constraints = spec.topologySpreadConstraints;
  const missingOn = ({ labels }: Host): string | undefined =>
    constraints.find(({ topologyKey }) => !(topologyKey in labels))?.topologyKey;
  const missing = missingOn(host);
  if (missing !== undefined) return `its topologySpreadConstraints need the node label ${missing}`;

  const isExceeded = (constraint: SpreadConstraint): boolean => {
    const { topologyKey, maxSkew, minDomains, matchLabelKeys } = constraint;
    const shared = Object.entries(metadata.labels).filter(([key]) => matchLabelKeys.includes(key));
    const labelSelector = constraint.labelSelector && {
      ...constraint.labelSelector,
      matchLabels: { ...constraint.labelSelector.matchLabels, ...Object.fromEntries(shared) },
    };
    const eligible = [...topology.hosts.values()].filter(
      (other) =>
        missingOn(other) === undefined &&
        (constraint.nodeAffinityPolicy !== 'Honor' || matchesNode(spec, other)) &&
        (constraint.nodeTaintsPolicy !== 'Honor' || !untolerated(spec, other.taints)),
    );
    const domains = new Map(eligible.map(({ name, labels }) => [name, labels[topologyKey]]));
    const counts = new Map(domains.values().map((domain) => [domain, 0]));
    const isEmpty =
      Object.keys(labelSelector?.matchLabels ?? {}).length + (labelSelector?.matchExpressions.length ?? 0) === 0;
    for (const { namespace, labels, node, terminating } of isEmpty ? [] : topology.pods) {
      if (namespace === metadata.namespace && !terminating && domains.has(node) && selects(labelSelector, labels))
        counts.set(domains.get(node), (counts.get(domains.get(node)) ?? 0) + 1);
    }
    const least = counts.size < minDomains ? 0 : Math.min(...counts.values());
    return (
      (counts.get(host.labels[topologyKey]) ?? 0) + Number(selects(labelSelector, metadata.labels)) - least > maxSkew
    );
  };
  const exceeded = constraints.find(isExceeded);
  return exceeded && `it would exceed the maxSkew of its topologySpreadConstraint on ${exceeded.topologyKey}`;
}
