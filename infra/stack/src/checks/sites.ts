import { crushLocation, entryFor, type Host, hostnameOf, meetsAffinity, placementFor } from '@spirula/disks';
import { readSettings, type Selection, type Settings } from '@spirula/storage-spec';
import { cephClusterSpec, osdClusterSpec } from '../objects/cluster.ts';
import type { Cluster } from '../stack.ts';

export interface StorageNode {
  name: string;
  selection: Selection;
  /** The node's CRUSH buckets, keyed by type, as far as they are known. */
  buckets: Record<string, string>;
  /** Whether the node's labels were read. If they were, a bucket that is missing from `buckets` does not exist. */
  seen: boolean;
}

/** A cluster, together with the nodes on which its OSDs will run. */
export interface Site {
  cluster: Cluster;
  settings: Settings;
  /**
   * The cluster's storage nodes. The field is undefined if the cluster uses all nodes and those nodes are not known.
   */
  nodes?: StorageNode[];
}

/** Works out where a cluster's OSDs will run. `hosts` are the nodes of the Kubernetes cluster, if one can be asked. */
export function siteOf(cluster: Cluster, hosts?: Host[]): Site {
  const settings = readSettings(osdClusterSpec(cluster), {
    path: `${cluster.at}: osds`,
    rook: cephClusterSpec(cluster),
  });
  const nodeOf = (name: string, selection: Selection, host?: Host): StorageNode => {
    const location = crushLocation(name, host?.labels ?? {}, selection.config.crushRoot, selection.location);
    const buckets = Object.fromEntries(location.split(' ').map((pair) => pair.split('=') as [string, string]));
    return { name, selection, buckets, seen: host !== undefined };
  };
  const placement = placementFor(settings, settings.placement.osd);
  const present = hosts?.flatMap((host) => {
    const entry = entryFor(settings, host);
    return entry && meetsAffinity(placement, host.name, host.labels)
      ? nodeOf(hostnameOf(host), entry.selection, host)
      : [];
  });
  if (settings.storage.useAllNodes || (!hosts && settings.storage.nodeGroups.length > 0))
    return { cluster, settings, nodes: present };
  const names = new Set(hosts?.flatMap((host) => [host.name, hostnameOf(host)]));
  const unseen = [...settings.storage.nodes.values()].filter(({ name }) => !names.has(name));
  return {
    cluster,
    settings,
    nodes: [...(present ?? []), ...unseen.map(({ name, selection }) => nodeOf(name, selection))],
  };
}
