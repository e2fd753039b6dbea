import type { StringMap } from '@spirula/api';
import { type Host, hostOf, meetsAffinity } from '@spirula/disks';
import { type Kube, Namespace, Node, Pod, selectorOf } from '@spirula/kube';
import type { Topology } from './affinity.ts';
import { BoundClaim, NodeWithCapacity, PodShape, VolumeWithAffinity } from './kinds.ts';
import { amountsOf } from './resources.ts';
import type { NodeState } from './schedule.ts';

// This file reads what the scheduler would look at. It reads beyond a pod's own node only if the pod refers to other
// pods or must move to another node.

const hasEnded = (phase?: string): boolean => phase === 'Succeeded' || phase === 'Failed';

export const hasLabels = (labels: StringMap, wanted: StringMap): boolean =>
  Object.entries(wanted).every(([key, value]) => labels[key] === value);

async function unendedPods(kube: Kube, namespace: string, query: StringMap): Promise<PodShape[]> {
  const { items } = await kube.listRaw(Pod, namespace, query);
  return items.map((raw) => PodShape.parse(raw)).filter(({ status }) => !hasEnded(status.phase));
}

/** Lists the pods that have these labels, whether or not they are scheduled. Pods that have terminated are left out. */
export function podsLabelled(kube: Kube, namespace: string, labels: StringMap): Promise<PodShape[]> {
  return unendedPods(kube, namespace, { labelSelector: selectorOf(labels) });
}

export async function observeNode(kube: Kube, name: string): Promise<NodeState | undefined> {
  const [node, pods] = await Promise.all([
    kube.get(NodeWithCapacity, '', name),
    unendedPods(kube, '', { fieldSelector: `spec.nodeName=${name}` }),
  ]);
  return node && { host: hostOf(node), allocatable: amountsOf(node.status.allocatable), pods };
}

export async function observeTopology(kube: Kube, pods: PodShape[]): Promise<Topology> {
  const terms = pods.flatMap(({ spec: { affinity } }) => [...affinity.podAffinity, ...affinity.podAntiAffinity]);
  if (terms.length === 0 && pods.every(({ spec }) => spec.topologySpreadConstraints.length === 0))
    return { hosts: new Map(), namespaces: new Map(), pods: [] };
  const everywhere = terms.some(({ namespaceSelector }) => namespaceSelector);
  const named = new Set([
    ...pods.map(({ metadata }) => metadata.namespace),
    ...terms.flatMap((term) => term.namespaces),
  ]);
  const [nodes, namespaces, ...lists] = await Promise.all([
    kube.list(Node, ''),
    everywhere ? kube.list(Namespace, '') : [],
    ...(everywhere ? [''] : [...named]).map((namespace) => kube.list(Pod, namespace)),
  ]);
  return {
    hosts: new Map(nodes.map((node) => [node.metadata.name, hostOf(node)])),
    namespaces: new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels])),
    pods: lists
      .flat()
      .flatMap(({ metadata: { namespace, labels, deletionTimestamp }, spec, status }) =>
        spec.nodeName === undefined || hasEnded(status.phase)
          ? []
          : { namespace, labels, node: spec.nodeName, terminating: deletionTimestamp !== undefined },
      ),
  };
}

/** Returns the nodes to which a pod's volumes can be attached. */
export async function hostsInReach(kube: Kube, { metadata, spec }: PodShape): Promise<Host[]> {
  let hosts = (await kube.list(Node, '')).map(hostOf);
  for (const { claimName } of spec.volumes.flatMap((volume) => volume.persistentVolumeClaim ?? [])) {
    const name = (await kube.get(BoundClaim, metadata.namespace, claimName))?.spec.volumeName;
    const volume = name === undefined ? undefined : await kube.get(VolumeWithAffinity, '', name);
    const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: volume?.spec.nodeAffinity?.required };
    hosts = hosts.filter((host) => meetsAffinity({ nodeAffinity }, host.name, host.labels));
  }
  return hosts;
}
