import type { Finding, StringMap } from '@spirula/api';
import { describeFindings, type NodeEntry, type Placement, type Settings } from '@spirula/storage-spec';
import { meetsAffinity, mergePlacements, type Taint, untolerated } from './placement.ts';
import { hostnameLabel } from './topology.ts';

/** The parts of a Kubernetes Node that planning needs. */
export interface Host {
  name: string;
  labels: StringMap;
  ready: boolean;
  cordoned: boolean;
  taints: Taint[];
}

interface NodeObject {
  metadata: { name: string; labels: StringMap };
  spec: { unschedulable: boolean; taints: Taint[] };
  status: { conditions: { type: string; status: string }[] };
}

export function hostOf({ metadata, spec, status }: NodeObject): Host {
  const ready = status.conditions.some((condition) => condition.type === 'Ready' && condition.status === 'True');
  return { name: metadata.name, labels: metadata.labels, ready, cordoned: spec.unschedulable, taints: spec.taints };
}

export const hostnameOf = ({ name, labels }: Pick<Host, 'name' | 'labels'>): string => labels[hostnameLabel] ?? name;

/** Returns what the spec says about a node, or undefined if the spec does not name the node. */
export function entryFor({ storage }: Settings, host: Pick<Host, 'name' | 'labels'>): NodeEntry | undefined {
  const { useAllNodes, path, selection, nodes, nodeGroups } = storage;
  const hasLabels = (wanted: StringMap): boolean =>
    Object.entries(wanted).every(([key, value]) => host.labels[key] === value);
  return (
    nodes.get(hostnameOf(host)) ??
    nodes.get(host.name) ??
    nodeGroups.find(({ nodeSelector }) => hasLabels(nodeSelector)) ??
    (useAllNodes ? { name: host.name, path, selection, resources: {}, errors: [] } : undefined)
  );
}

export function placementFor({ placement, storage }: Settings, ...own: Placement[]): Placement {
  return mergePlacements(storage.onlyApplyOSDPlacement ? {} : placement.all, ...own);
}

/** Whether Rook's spec covers the device set, if one is given, or else the node. */
export function rookClaims(
  { rookNodes, rookDeviceSets }: Settings,
  { node, hostname, deviceSet }: { node?: string; hostname?: string; deviceSet?: string },
): boolean {
  if (deviceSet !== undefined) return rookDeviceSets.has(deviceSet);
  return rookNodes === 'all' || [node, hostname].some((name) => name !== undefined && rookNodes.has(name));
}

export interface NodeObstacle {
  reason: 'NotInSpec' | 'InvalidSpec' | 'ClaimedByRook' | 'Excluded' | 'NodeNotReady' | 'Cordoned';
  message: string;
  next: string;
}

/** Returns the reason why no new OSD is made on a node, if there is a reason. Existing OSDs are not affected. */
export function nodeObstacle(settings: Settings, host: Host): NodeObstacle | undefined {
  const { name } = host;
  const entry = entryFor(settings, host);
  const errors = [...settings.errors, ...(entry?.errors ?? [])];
  if (errors.length > 0)
    return { reason: 'InvalidSpec', message: describeFindings(errors), next: 'Correct the OsdCluster.' };
  if (!entry)
    return {
      reason: 'NotInSpec',
      message: `${name} is not in the spec.`,
      next: `Add it to ${settings.storage.path}.nodes.`,
    };

  const placement = placementFor(settings, settings.placement.osd);
  if (!meetsAffinity(placement, name, host.labels)) {
    return {
      reason: 'Excluded',
      message: `${name} does not match the node affinity in placement.`,
      next: 'Label the node, or change placement.',
    };
  }
  // Kubernetes' own taints only repeat that a node is cordoned or unready, which is judged below.
  const taint = untolerated(
    placement,
    host.taints.filter(({ key }) => !/^node\.kubernetes\.io\/(unschedulable|not-ready|unreachable)$/.test(key)),
  );
  if (taint) {
    return {
      reason: 'Excluded',
      message: `${name} has the taint ${taint.key}:${taint.effect}.`,
      next: 'Add a toleration to placement.all.',
    };
  }
  if (rookClaims(settings, { node: name, hostname: hostnameOf(host) })) {
    const next = "In the CephCluster's storage, set useAllNodes to false and remove the node.";
    return { reason: 'ClaimedByRook', message: `Rook also takes the disks of ${name}.`, next };
  }
  if (settings.storage.scheduleAlways) return undefined;
  if (!host.ready)
    return { reason: 'NodeNotReady', message: `${name} is not Ready.`, next: 'Work goes on when it is back.' };
  return host.cordoned
    ? { reason: 'Cordoned', message: `${name} is cordoned.`, next: 'Uncordon it to add OSDs.' }
    : undefined;
}

/** The nodes in the spec that the cluster does not have. */
export function unknownNodes(settings: Settings, hosts: Host[]): Finding[] {
  const names = new Set(hosts.flatMap((host) => [host.name, hostnameOf(host)]));
  return [...settings.storage.nodes.values()]
    .filter(({ name }) => !names.has(name))
    .map(({ name, path }) => ({
      path: `${path}.name`,
      message: `There is no node ${name}. Use a name from "kubectl get nodes".`,
    }));
}
