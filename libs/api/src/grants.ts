import { group } from './kind.ts';

// This file lists the RBAC permissions of each of Spirula's service accounts. The manifests grant these permissions,
// and `spirula doctor` checks them.

/** The allowed RBAC verbs, keyed by "group/resource". */
export type Grants = Record<string, string[]>;

const read = ['get', 'list'];
/**
 * The verbs for an informer. A service also needs these verbs for any list that may be long, because the client reads a
 * long list again by watching what has changed.
 */
const follow = ['list', 'watch'];
const announces: Grants = { '/events': ['create'] };
const reachesCeph: Grants = { [`${group}/osdclusters`]: ['get'], '/secrets': ['get'], '/configmaps': ['get'] };

/** What a service needs in order to check an OSD's new pod, reserve its restart, and give it its keys and settings. */
const restartsOsds: Grants = {
  '/nodes': ['get', ...follow],
  // Pods are created only in dry runs.
  '/pods': [...follow, 'create'],
  '/resourcequotas': ['list'],
  '/namespaces': follow,
  '/persistentvolumes': ['get', ...follow],
  '/serviceaccounts': ['list'],
  'networking.k8s.io/networkpolicies': [...read, 'create', 'update', 'delete'],
  '/secrets': ['get', 'create', 'update', 'patch', 'delete'],
  '/configmaps': ['get', 'create', 'update', 'patch'],
  'batch/jobs': [...read, 'create', 'delete'],
  'policy/poddisruptionbudgets': ['get'],
  'ceph.rook.io/cephclusters': ['get'],
};

/** The resources through which the rescheduler places workloads. */
const owners = {
  apps: 'deployments statefulsets daemonsets',
  'hco.kubevirt.io': 'hyperconvergeds',
  'kubevirt.io': 'kubevirts',
  'cdi.kubevirt.io': 'cdis',
  'ssp.kubevirt.io': 'ssps',
  'networkaddonsoperator.network.kubevirt.io': 'networkaddonsconfigs',
  'hostpathprovisioner.kubevirt.io': 'hostpathprovisioners',
  'operators.coreos.com': 'subscriptions clusterserviceversions',
  'csi.ceph.io': 'drivers',
  'ceph.rook.io':
    'cephclusters cephobjectstores cephfilesystems cephnfses cephrbdmirrors cephfilesystemmirrors cephcosidrivers cephnvmeofgateways',
};
const places: Grants = Object.fromEntries(
  Object.entries(owners).flatMap(([apiGroup, plurals]) =>
    plurals.split(' ').map((plural) => [`${apiGroup}/${plural}`, [...read, 'patch']]),
  ),
);

export const serviceGrants = {
  watcher: {
    [`${group}/osdclusters`]: follow,
    [`${group}/osdnodes`]: follow,
    [`${group}/osdoperations`]: follow,
    [`${group}/workloadplacements`]: follow,
    [`${group}/nodeevacuations`]: follow,
    [`${group}/servicecanaries`]: follow,
    '/nodes': follow,
    '/pods': follow,
    '/persistentvolumeclaims': follow,
    '/configmaps': follow,
    'apps/deployments': follow,
    'apps/daemonsets': follow,
    'batch/jobs': follow,
    'policy/poddisruptionbudgets': follow,
    'ceph.rook.io/cephclusters': follow,
  },
  provisioner: {
    ...announces,
    [`${group}/osdclusters`]: read,
    [`${group}/osdclusters/status`]: ['patch'],
    [`${group}/osdnodes`]: ['get', ...follow, 'create', 'patch', 'delete'],
    [`${group}/osdnodes/status`]: ['patch'],
    [`${group}/osdoperations`]: [...read, 'create', 'delete'],
    ...restartsOsds,
    'storage.k8s.io/volumeattachments': follow,
    '/persistentvolumeclaims': ['get', ...follow, 'create', 'patch'],
    'apps/deployments': ['get', ...follow, 'create', 'update', 'patch'],
    'apps/daemonsets': ['get', 'create', 'update', 'delete'],
  },
  'health-monitor': {
    ...announces,
    ...reachesCeph,
    // The health monitor patches only the finalizers of an OsdCluster.
    [`${group}/osdclusters`]: [...read, 'patch'],
    [`${group}/osdclusters/status`]: ['patch'],
    [`${group}/osdnodes`]: follow,
    [`${group}/osdoperations`]: ['list', 'create', 'patch', 'delete'],
    '/nodes': follow,
    '/pods': [...follow, 'patch'],
    '/configmaps': ['get', 'create', 'patch'],
    'apps/deployments': follow,
    'policy/poddisruptionbudgets': ['get', 'create', 'update', 'delete'],
    'ceph.rook.io/cephclusters': ['get'],
  },
  remover: {
    ...announces,
    ...reachesCeph,
    [`${group}/osdclusters`]: read,
    [`${group}/osdnodes`]: ['get'],
    [`${group}/osdnodes/status`]: ['patch'],
    [`${group}/osdoperations`]: [...read, 'create', 'patch', 'delete'],
    [`${group}/osdoperations/status`]: ['patch'],
    '/nodes': read,
    '/pods': follow,
    '/secrets': ['get', 'create', 'delete'],
    '/configmaps': ['get', 'create', 'patch'],
    '/persistentvolumeclaims': [...read, 'patch', 'delete'],
    'apps/deployments': ['get', ...follow, 'patch', 'delete'],
    'apps/daemonsets': ['get'],
    'policy/poddisruptionbudgets': ['get'],
    'batch/jobs': ['get', 'create', 'delete'],
    'ceph.rook.io/cephclusters': ['get'],
  },
  'crypt-close': {
    ...announces,
    [`${group}/osdclusters`]: ['get'],
    [`${group}/osdoperations`]: ['get'],
    [`${group}/osdoperations/status`]: ['patch'],
    '/pods': ['list'],
    'apps/deployments': ['get'],
    'batch/jobs': ['get', 'create', 'delete'],
  },
  rescheduler: {
    ...announces,
    ...reachesCeph,
    ...places,
    [`${group}/workloadplacements`]: [...read, 'patch'],
    [`${group}/workloadplacements/status`]: ['patch'],
    [`${group}/nodeevacuations`]: [...read, 'create', 'patch'],
    [`${group}/nodeevacuations/status`]: ['patch'],
    [`${group}/osdnodes`]: ['get'],
    [`${group}/osdoperations`]: ['get', 'create', 'delete'],
    '/nodes': [...read, 'patch'],
    '/configmaps': ['get', ...follow, 'create', 'update', 'delete'],
    '/pods': ['list', 'delete'],
    '/persistentvolumeclaims': ['get'],
    '/persistentvolumes': ['get'],
    'coordination.k8s.io/leases': ['get'],
    'storage.k8s.io/volumeattachments': ['list', 'delete'],
  },
  'rook-migrator': {
    ...announces,
    ...restartsOsds,
    [`${group}/osdclusters`]: read,
    [`${group}/osdnodes`]: ['get'],
    [`${group}/osdoperations`]: [...read, 'patch'],
    [`${group}/osdoperations/status`]: ['patch'],
    '/persistentvolumeclaims': ['get', ...follow, 'patch'],
    'apps/deployments': ['get', ...follow, 'create', 'patch', 'delete'],
  },
  maintainer: {
    ...announces,
    ...restartsOsds,
    '/secrets': ['get'],
    '/configmaps': ['get', 'create', 'patch'],
    'networking.k8s.io/networkpolicies': read,
    [`${group}/osdclusters`]: read,
    [`${group}/osdnodes`]: ['get', ...follow],
    [`${group}/osdoperations`]: [...read, 'create', 'patch'],
    [`${group}/osdoperations/status`]: ['patch'],
    'storage.k8s.io/volumeattachments': follow,
    '/persistentvolumeclaims': ['get'],
    'apps/deployments': ['get', ...follow, 'patch'],
  },
  'canary-controller': {
    ...announces,
    [`${group}/servicecanaries`]: ['get'],
    [`${group}/servicecanaries/status`]: ['patch'],
    '/pods': ['list'],
    'apps/deployments': ['get', 'create', 'delete'],
  },
} satisfies Record<string, Grants>;

/**
 * Every service that ships. The audit tap needs nothing from Kubernetes, and the chart gives the credentials service only
 * the Secrets that it is to make.
 */
export const allServices = [...Object.keys(serviceGrants), 'audit', 'credentials'];

/**
 * The ConfigMaps that hold Ceph-CSI's configuration, each with the key that holds it. The second ConfigMap is Rook's
 * own.
 */
export const csiConfigMaps = { 'ceph-csi-config': 'config.json', 'rook-ceph-csi-config': 'csi-cluster-config-json' };

export const agentGrants: Grants = { [`${group}/osdnodes`]: ['get'], [`${group}/osdnodes/status`]: ['patch'] };

export const serviceNamespace = 'spirula-system';
export const accountOf = (service: string): string => `spirula-${service}`;
