import { apiVersion } from '@spirula/api';
import type { Version } from '@spirula/ceph/version';
import { csiKeyDefaults } from '../ciphers.ts';
import type { Cluster } from '../stack.ts';
import { type KubeObject, merged, rookObject } from './object.ts';

/** Returns the spec of the CephCluster, under which Rook runs everything but the OSDs. */
export function cephClusterSpec({ image, dataDirHostPath, rook }: Cluster): Record<string, unknown> {
  const defaults = {
    cephVersion: { image },
    dataDirHostPath,
    mon: { count: 3 },
    mgr: { count: 2 },
    dashboard: { enabled: true, ssl: false },
    disruptionManagement: { managePodBudgets: true },
    storage: { useAllNodes: false, useAllDevices: false },
  };
  return merged(defaults, rook);
}

export const osdClusterSpec = ({ name, osds }: Cluster): Record<string, unknown> => ({
  ...osds,
  ceph: { rookCluster: name },
});

export function clusterObjects(cluster: Cluster, rook: Version | undefined): KubeObject[] {
  const { name, namespace } = cluster;
  return [
    rookObject('CephCluster', namespace, name, merged(csiKeyDefaults(cluster, rook), cephClusterSpec(cluster))),
    { apiVersion, kind: 'OsdCluster', metadata: { name, namespace }, spec: osdClusterSpec(cluster) },
  ];
}
