import { monitor } from './addresses.ts';
import { cephImage } from './build/guest-disk.ts';
import { labNamespace } from './kubeconfig.ts';

/** Enough of Rook's CRD to hold a CephCluster. It serves the labs in which Rook's operator does not run. */
export const cephClusterCrd = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'cephclusters.ceph.rook.io' },
  spec: {
    group: 'ceph.rook.io',
    scope: 'Namespaced',
    names: { kind: 'CephCluster', plural: 'cephclusters' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

// A probe starts a process every ten seconds, which is dear in a guest.
const healthCheck = { livenessProbe: { osd: { disabled: true } }, startupProbe: { osd: { disabled: true } } };

/** The objects through which a Rook cluster with no OSDs of its own would present the lab's Ceph. */
export function rookObjects(fsid: string, adminKey: string): object[] {
  const named = (name: string): object => ({ name, namespace: labNamespace });
  return [
    {
      apiVersion: 'ceph.rook.io/v1',
      kind: 'CephCluster',
      metadata: named('rook-ceph'),
      spec: {
        cephVersion: { image: cephImage },
        dataDirHostPath: '/var/lib/rook',
        healthCheck,
        storage: { useAllNodes: false },
      },
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: named('rook-ceph-mon-endpoints'), data: { data: `a=${monitor}` } },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/rook',
      metadata: named('rook-ceph-mon'),
      stringData: { fsid, 'ceph-username': 'client.admin', 'ceph-secret': adminKey },
    },
  ];
}
