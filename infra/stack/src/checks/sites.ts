import { crushLocation, entryFor, type Host, hostnameOf, meetsAffinity, placementFor } from '@spirula/disks';
import { readSettings, type Selection, type Settings } from '@spirula/storage-spec';
import { cephClusterSpec, osdClusterSpec } from '../objects/cluster.ts';
import type { Cluster } from '../stack.ts';

export interface StorageNode {
  name: string;
  selection: Selection;
  /** Its CRUSH buckets by type, as far as they are known. */
  buckets: Record<string, string>;
  /** Whether its labels were seen, so that a bucket which is not known does not exist. */
  seen: boolean;
}

/** A cluster, with where its OSDs will be. */
export interface Site {
  cluster: Cluster;
  settings: Settings;
  /** Undefined if it takes all nodes, and those are not known. */
  nodes?: StorageNode[];
}

/** `hosts` are the nodes of the Kubernetes cluster, if there is one to ask. */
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
  if (settings.storage.useAllNodes) return { cluster, settings, nodes: present };
  const names = new Set(hosts?.flatMap((host) => [host.name, hostnameOf(host)]));
  const unseen = [...settings.storage.nodes.values()].filter(({ name }) => !names.has(name));
  return {
    cluster,
    settings,
    nodes: [...(present ?? []), ...unseen.map(({ name, selection }) => nodeOf(name, selection))],
  };
}
