import { apps, labels, type NodeTerm, rookApps, type WorkloadSelector } from '@spirula/api';
import { hostnameLabel, meetsAffinity, requiring } from '@spirula/disks';
import { hasEnded, type Node, type Pod, type PodSpec, type Workload } from '../kinds.ts';

export const nameOf = ({ kind, metadata }: Workload): string => `${kind}/${metadata.name}`;

export function selects({ kind, names, labels: wanted = {} }: WorkloadSelector, workload: Workload): boolean {
  const { name, labels: own } = workload.metadata;
  return (
    (kind ?? workload.kind) === workload.kind &&
    (names?.includes(name) ?? true) &&
    Object.entries(wanted).every(([key, value]) => own[key] === value)
  );
}

export function describeSelector({ names, labels: wanted = {} }: WorkloadSelector): string {
  return [...(names ? [names.join(' or ')] : []), ...Object.entries(wanted).map((pair) => pair.join('='))].join(', ');
}

/** Returns the workload's pods that have not ended. Selectors can overlap, so the owner reference is checked too. */
export function podsOf({ kind, metadata, spec }: Workload, pods: Pod[]): Pod[] {
  const { matchLabels, matchExpressions } = spec.selector;
  const isOwn = ({ metadata: { ownerReferences, labels: own } }: Pod): boolean =>
    ownerReferences.some(({ uid, name }) =>
      kind === 'Deployment' ? name === `${metadata.name}-${own['pod-template-hash']}` : uid === metadata.uid,
    );
  return pods.filter(
    (pod) =>
      pod.metadata.namespace === metadata.namespace &&
      !hasEnded(pod) &&
      isOwn(pod) &&
      Object.entries(matchLabels).every(([key, value]) => pod.metadata.labels[key] === value) &&
      (matchExpressions.length === 0 || meetsAffinity(requiring({ matchExpressions }), '', pod.metadata.labels)),
  );
}

export const isAmong = (terms: NodeTerm[], { metadata }: Node): boolean =>
  meetsAffinity(requiring(...terms), metadata.name, metadata.labels);

/** Whether a pod's selector and affinity allow this node. */
export function admits({ nodeName, nodeSelector, affinity }: PodSpec, { metadata }: Node): boolean {
  return (
    (nodeName ?? metadata.name) === metadata.name &&
    Object.entries(nodeSelector).every(([key, value]) => metadata.labels[key] === value) &&
    meetsAffinity(affinity, metadata.name, metadata.labels)
  );
}

/**
 * Whether the workload's template allows only nodes that match `terms`, as opposed to its pods being there by chance.
 */
export function isConfined({ spec }: Workload, terms: NodeTerm[], nodes: Node[]): boolean {
  return nodes.every((node) => !admits(spec.template.spec, node) || isAmong(terms, node));
}

export const isOsd = (app: string | undefined): boolean => app === apps.osd || app === rookApps.osd;

/** Returns the reason why no placement can move the workload, with what to do instead, if there is a reason. */
export function whyFixed({ kind, metadata, spec }: Workload): string | undefined {
  const app = metadata.labels[labels.app];
  const { nodeName, nodeSelector } = spec.template.spec;
  const host = nodeName ?? nodeSelector[hostnameLabel];
  if (isOsd(app))
    return host === undefined
      ? "It is an OSD, and they must not restart together. Change its device set's placement instead."
      : `It is an OSD on the disks of ${host}, and cannot move. Add disks elsewhere, then run "spirula remove".`;
  if (host !== undefined && app === 'rook-ceph-mon')
    return `It is a monitor whose data is on ${host}, and cannot move. Have Rook fail it over instead.`;
  if (host !== undefined) return `It is pinned to ${host} by name, and cannot move.`;
  if (app === 'rook-discover')
    return 'Rook places it by DISCOVER_AGENT_NODE_AFFINITY and DISCOVER_TOLERATIONS. Set those instead.';
  if (labels.cluster in metadata.labels) return 'Spirula places it by the OsdCluster. Change that instead.';
  if (spec.paused) return 'Its rollout is paused. Resume that first.';
  if (kind === 'StatefulSet' && spec.updateStrategy?.type === 'OnDelete')
    return 'Its update strategy is OnDelete, so its pods would stay where they are. Change that first.';
  return undefined;
}
