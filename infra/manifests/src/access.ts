import {
  accountOf,
  agentAccount,
  agentGrants,
  cephKeysName,
  csiConfigMaps,
  group,
  type Grants,
  serviceGrants,
  serviceNamespace,
} from '@spirula/api';

export { accountOf, serviceGrants, serviceNamespace };

function rulesOf(grants: Grants): { apiGroups: string[]; resources: string[]; verbs: string[] }[] {
  return Object.entries(grants).map(([key, verbs]) => {
    const slash = key.indexOf('/');
    return { apiGroups: [key.slice(0, slash)], resources: [key.slice(slash + 1)], verbs };
  });
}

function account(name: string, namespace: string, grants: Grants, scope: 'Role' | 'ClusterRole'): object[] {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const metadata = scope === 'Role' ? { name, namespace } : { name };
  const rules = rulesOf(grants);
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    { apiVersion, kind: scope, metadata, rules },
    {
      apiVersion,
      kind: `${scope}Binding`,
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: scope, name },
      subjects: [{ kind: 'ServiceAccount', name, namespace }],
    },
  ];
}

/** The accounts of the services, and that of the agent in the namespace that holds the OsdCluster. */
export function access(clusterNamespace: string): object[] {
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: serviceNamespace } },
    ...Object.entries(serviceGrants).flatMap(([service, grants]) =>
      account(accountOf(service), serviceNamespace, grants, 'ClusterRole'),
    ),
    ...account(agentAccount, clusterNamespace, agentGrants, 'Role'),
  ];
}

/** Spirula's own kinds stay open everywhere, so that an OsdCluster in the wrong namespace can be told what it lacks. */
function isEverywhere(service: string, resource: string): boolean {
  if (service === 'watcher') return true;
  if (service === 'rescheduler') return !['/secrets', '/configmaps'].includes(resource);
  return (
    resource.startsWith(`${group}/`) ||
    [
      '/nodes',
      '/events',
      '/namespaces',
      '/persistentvolumes',
      'storage.k8s.io/volumeattachments',
      'ceph.rook.io/cephclusters',
    ].includes(resource)
  );
}

/**
 * The services whose only Secret is their own Ceph key. The others that reach Ceph also read the Secrets that OSDs
 * mount, whose names are not known in advance. The maintainer does so to see that an OSD could start again.
 */
const readsOnlyItsKey = new Set(['health-monitor', 'rescheduler']);

/** The same grants for the chart, which limits most of them to the namespaces of the OsdClusters. */
export function chartAccess(): object {
  const services = Object.entries<Grants>(serviceGrants).map(([service, grants]) => {
    const part = (everywhere: boolean): ReturnType<typeof rulesOf> =>
      rulesOf(Object.fromEntries(Object.entries(grants).filter(([key]) => isEverywhere(service, key) === everywhere)));
    const withOwnKey = part(false).map((rule) =>
      rule.resources[0] === 'secrets' && readsOnlyItsKey.has(service)
        ? { ...rule, resourceNames: [cephKeysName(service)] }
        : rule,
    );
    // Ceph-CSI may be installed in any namespace.
    const csi = rulesOf(service === 'rescheduler' ? { '/configmaps': ['get'] } : {}).map((rule) => ({
      ...rule,
      resourceNames: Object.keys(csiConfigMaps),
    }));
    // The pods of every namespace take up room on a node.
    const neighbours = ['provisioner', 'rook-migrator', 'maintainer'].includes(service)
      ? rulesOf({ '/pods': ['list', 'watch'] })
      : [];
    return [service, { cluster: [...part(true), ...csi, ...neighbours], namespaced: part(false), withOwnKey }] as const;
  });
  return { services: Object.fromEntries(services), agent: rulesOf(agentGrants) };
}
