import type { Owner, OwnerField, WorkloadSelector } from '@spirula/api';

// This file lists which resource places which workload. The first row whose resource exists and has the field is used,
// so the topmost owner comes first.

type Type = Omit<OwnerField, 'path'>;

const type = (apiVersion: string, kind: string, more: Partial<Type> = {}): Type => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  ...more,
});
const named = (...names: string[]): WorkloadSelector => ({ names });
const clusterScoped = { clusterScoped: true };

const hyperConverged = {
  infra: [
    { ...type('hco.kubevirt.io/v1', 'HyperConverged'), path: 'spec.deployment.nodePlacements.infra' },
    { ...type('hco.kubevirt.io/v1beta1', 'HyperConverged'), path: 'spec.infra.nodePlacement' },
  ],
  workloads: [
    { ...type('hco.kubevirt.io/v1', 'HyperConverged'), path: 'spec.deployment.nodePlacements.workload' },
    { ...type('hco.kubevirt.io/v1beta1', 'HyperConverged'), path: 'spec.workloads.nodePlacement' },
  ],
};
const kubeVirt = type('kubevirt.io/v1', 'KubeVirt');
const cdi = type('cdi.kubevirt.io/v1beta1', 'CDI', clusterScoped);
const addons = type('networkaddonsoperator.network.kubevirt.io/v1', 'NetworkAddonsConfig', clusterScoped);
const hostPath = type('hostpathprovisioner.kubevirt.io/v1beta1', 'HostPathProvisioner', clusterScoped);
const sspOperators = ['ssp-operator', 'kubevirt-ssp-operator'];

function rows(workloads: WorkloadSelector, operators: string[], fields: OwnerField[]): Owner[] {
  return fields.length > 0 ? fields.map((field) => ({ workloads, operators, field })) : [{ workloads, operators }];
}

const virtualization: Owner[] = [
  ...rows(
    named('virt-api', 'virt-controller', 'virt-exportproxy', 'virt-synchronization-controller'),
    ['virt-operator'],
    [...hyperConverged.infra, { ...kubeVirt, path: 'spec.infra.nodePlacement' }],
  ),
  ...rows(
    named('virt-handler'),
    ['virt-operator'],
    [...hyperConverged.workloads, { ...kubeVirt, path: 'spec.workloads.nodePlacement' }],
  ),
  ...rows(
    named('cdi-apiserver', 'cdi-uploadproxy', 'cdi-deployment'),
    ['cdi-operator'],
    [...hyperConverged.infra, { ...cdi, path: 'spec.infra' }],
  ),
  ...rows(named('virt-template-validator'), sspOperators, [
    ...hyperConverged.infra,
    ...['v1beta3', 'v1beta2', 'v1beta1'].map((version) => ({
      ...type(`ssp.kubevirt.io/${version}`, 'SSP'),
      path: 'spec.templateValidator.placement',
    })),
  ]),
  ...rows(
    named(
      'kubemacpool-mac-controller-manager',
      'kubemacpool-cert-manager',
      'kubevirt-ipam-controller-manager',
      'secondary-dns',
    ),
    ['cluster-network-addons-operator'],
    [...hyperConverged.infra, { ...addons, path: 'spec.placementConfiguration.infra' }],
  ),
  ...rows(
    named('bridge-marker', 'kube-cni-linux-bridge-plugin', 'macvtap-cni', 'multus', 'ovs-cni-amd64'),
    ['cluster-network-addons-operator'],
    [...hyperConverged.workloads, { ...addons, path: 'spec.placementConfiguration.workloads' }],
  ),
  ...rows(named('kubevirt-console-plugin', 'kubevirt-apiserver-proxy'), ['hco-operator'], hyperConverged.infra),
  ...rows(
    named('hostpath-provisioner', 'hostpath-provisioner-csi'),
    ['hostpath-provisioner-operator'],
    [{ ...hostPath, path: 'spec.workload' }],
  ),
  ...rows(named('kubevirt-node-labeller'), sspOperators, []),
  ...rows(named('vm-import-controller'), ['vm-import-operator'], []),
];

/**
 * Rook's daemons, by their label `app`. In a CephCluster, a daemon's own node affinity replaces that of
 * `placement.all`, so `inherits` carries the present affinity over into the daemon's field.
 */
const rookParts: [app: string, Type, path: string][] = [
  ['mon', type('ceph.rook.io/v1', 'CephCluster', { inherits: true }), 'spec.placement.mon'],
  ['mgr', type('ceph.rook.io/v1', 'CephCluster', { inherits: true }), 'spec.placement.mgr'],
  ['rgw', type('ceph.rook.io/v1', 'CephObjectStore'), 'spec.gateway.placement'],
  ['mds', type('ceph.rook.io/v1', 'CephFilesystem'), 'spec.metadataServer.placement'],
  ['nfs', type('ceph.rook.io/v1', 'CephNFS', { plural: 'cephnfses' }), 'spec.server.placement'],
  ['rbd-mirror', type('ceph.rook.io/v1', 'CephRBDMirror'), 'spec.placement'],
  ['fs-mirror', type('ceph.rook.io/v1', 'CephFilesystemMirror'), 'spec.placement'],
  ['nvmeof', type('ceph.rook.io/v1', 'CephNVMeOFGateway'), 'spec.placement'],
];

const rook: Owner[] = [
  ...rookParts.map(([app, resource, path]): Owner => ({
    workloads: { labels: { app: `rook-ceph-${app}` } },
    field: { ...resource, path, style: 'Rook' },
  })),
  {
    workloads: named('ceph-cosi-driver'),
    field: { ...type('ceph.rook.io/v1', 'CephCOSIDriver'), path: 'spec.placement', style: 'Rook' },
  },
];

export const builtInOwners: Owner[] = [...virtualization, ...rook];

/**
 * Returns the field that places a CSI plugin. A plugin is named after its Driver, so it cannot be listed by name, and
 * is recognized only by its owner reference.
 */
export function csiOwner(driver: string, perNode: boolean): OwnerField {
  const path = perNode ? 'spec.nodePlugin' : 'spec.controllerPlugin';
  return { ...type('csi.ceph.io/v1', 'Driver'), name: driver, inherits: true, path };
}

export const subscriptionType = type('operators.coreos.com/v1alpha1', 'Subscription');
export const csvType = type('operators.coreos.com/v1alpha1', 'ClusterServiceVersion');
