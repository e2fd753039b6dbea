import type { OsdNode } from '@spirula/api';
import { allErrors, type Settings } from '@spirula/storage-spec';
import { entryFor, type Host, nodeObstacle } from './nodes.ts';
import { hostnameLabel } from './topology.ts';

/**
 * Returns the nodes that have OSDs and that the spec no longer names. Only the spec decides: the state of a Node does
 * not. No node is returned while the spec has an error or yields no usable node, since such a spec is more likely a
 * mistake than meant.
 */
export function droppedNodes(settings: Settings, hosts: Host[], nodes: OsdNode[]): OsdNode[] {
  // A node that is in no group may only have lost a label, which is no decision to remove it.
  if (settings.storage.nodeGroups.length > 0) return [];
  if (allErrors(settings).length > 0 || hosts.every((host) => nodeObstacle(settings, host))) return [];
  return nodes.filter((node) => (node.status.osds ?? []).length > 0 && !isInSpec(settings, hosts, node));
}

/** Whether the spec covers a node, by the node's name, its present hostname, or a hostname recorded for its OSDs. */
export function isInSpec(settings: Settings, hosts: Host[], { spec, status }: OsdNode): boolean {
  const remembered = (status.osds ?? []).map(({ hostname }) => ({ [hostnameLabel]: hostname ?? spec.node }));
  const present = hosts.find(({ name }) => name === spec.node)?.labels ?? {};
  return [present, ...remembered].some((labels) => entryFor(settings, { name: spec.node, labels }));
}
