import { account, binding, role, type Rule } from './access.ts';
import type { KubeObject } from './object.ts';

const manage = 'get list watch create update delete';
const managed = [
  'cephclients cephclusters cephclusters/finalizers cephblockpools cephblockpoolradosnamespaces cephrbdmirrors',
  'cephfilesystems cephfilesystemmirrors cephfilesystemsubvolumegroups cephnfses cephnvmeofgateways cephcosidrivers',
  'cephobjectstores cephobjectstoreusers cephobjectrealms cephobjectzonegroups cephobjectzones cephbuckettopics cephbucketnotifications',
].join(' ');

/** The RBAC rules that each of Rook 1.20's service accounts has in a cluster's namespace. */
const accounts: Record<string, Rule[]> = {
  default: [],
  rgw: [],
  nvmeof: [],
  'cmd-reporter': [['', 'pods configmaps', manage]],
  mgr: [
    ['', 'pods pods/log services', manage],
    ['', 'persistentvolumeclaims', 'delete'],
    ['apps', 'deployments deployments/scale', 'patch delete'],
    ['batch', 'jobs', manage],
    ['ceph.rook.io', managed, `${manage} patch`],
  ],
  osd: [
    ['', 'configmaps', manage],
    ['', 'secrets', 'get update'],
    ['ceph.rook.io', 'cephclusters cephclusters/finalizers', 'get list create update delete'],
  ],
  'purge-osd': [
    ['', 'configmaps', 'get'],
    ['', 'persistentvolumeclaims', 'get list update delete'],
    ['apps', 'deployments', 'get delete'],
    ['batch', 'jobs', 'get list delete'],
  ],
};

/**
 * Returns the service accounts and RBAC for a cluster's namespace, which Rook's chart creates only in the operator's
 * own namespace. A stack with release manifests uses the RBAC in those manifests instead.
 */
export function rookAccess(operator: string, namespace: string): KubeObject[] {
  if (namespace === operator) return [];
  const own = (name: string): KubeObject => account(namespace, `rook-ceph-${name}`);
  const charts = (name: string): KubeObject => role(undefined, `rook-ceph-${name}`, []);
  return [
    ...Object.entries(accounts).flatMap(([name, rules]) => {
      const granted = role(namespace, `rook-ceph-${name}`, rules);
      return [
        own(name),
        ...(rules.length > 0 ? [granted, binding(namespace, `rook-ceph-${name}`, granted, own(name))] : []),
      ];
    }),
    binding(namespace, 'rook-ceph-cluster-mgmt', charts('cluster-mgmt'), account(operator, 'rook-ceph-system')),
    binding(operator, `rook-ceph-mgr-system-${namespace}`, charts('mgr-system'), own('mgr')),
    binding(undefined, `rook-ceph-mgr-cluster-${namespace}`, charts('mgr-cluster'), own('mgr')),
    binding(undefined, `rook-ceph-osd-${namespace}`, charts('osd'), own('osd')),
  ];
}
