import { agentAccount, group } from '@spirula/api';

/** Verbs, by "group/resource". */
type Grants = Record<string, string[]>;

const read = ['get', 'list'];
const follow = ['list', 'watch'];
const announces: Grants = { '/events': ['create'] };
const reachesCeph: Grants = { [`${group}/osdclusters`]: ['get'], '/secrets': ['get'], '/configmaps': ['get'] };

export const serviceGrants = {
  watcher: {
    [`${group}/osdclusters`]: follow,
    [`${group}/osdnodes`]: follow,
    [`${group}/osdoperations`]: follow,
    '/nodes': follow,
    '/pods': follow,
    '/persistentvolumeclaims': follow,
    '/configmaps': follow,
    'apps/deployments': follow,
    'apps/daemonsets': follow,
    'batch/jobs': follow,
    'ceph.rook.io/cephclusters': follow,
  },
  provisioner: {
    ...announces,
    [`${group}/osdclusters`]: ['get'],
    [`${group}/osdclusters/status`]: ['patch'],
    [`${group}/osdnodes`]: [...read, 'create', 'patch', 'delete'],
    [`${group}/osdnodes/status`]: ['patch'],
    [`${group}/osdoperations`]: ['list', 'create', 'delete'],
    '/nodes': read,
    '/pods': ['list'],
    '/secrets': ['get', 'create', 'update'],
    '/configmaps': ['get', 'create', 'update', 'patch'],
    '/persistentvolumeclaims': [...read, 'create', 'patch'],
    'apps/deployments': [...read, 'create', 'update', 'patch'],
    'apps/daemonsets': ['get', 'create', 'update'],
    'batch/jobs': ['get', 'create', 'delete'],
    'ceph.rook.io/cephclusters': ['get'],
  },
  'health-monitor': {
    ...announces,
    ...reachesCeph,
    [`${group}/osdclusters/status`]: ['patch'],
    [`${group}/osdnodes`]: ['list'],
    [`${group}/osdoperations`]: ['list'],
  },
  remover: {
    ...announces,
    ...reachesCeph,
    [`${group}/osdnodes`]: ['get'],
    [`${group}/osdnodes/status`]: ['patch'],
    [`${group}/osdoperations`]: [...read, 'create', 'patch', 'delete'],
    [`${group}/osdoperations/status`]: ['patch'],
    '/nodes': read,
    '/pods': ['list'],
    '/secrets': ['get', 'create', 'delete'],
    '/configmaps': ['get', 'create', 'patch'],
    '/persistentvolumeclaims': [...read, 'patch', 'delete'],
    'apps/deployments': [...read, 'patch', 'delete'],
    'apps/daemonsets': ['get'],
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
} satisfies Record<string, Grants>;

const agentGrants: Grants = { [`${group}/osdnodes`]: ['get'], [`${group}/osdnodes/status`]: ['patch'] };

export const serviceNamespace = 'spirula-system';
export const accountOf = (service: string): string => `spirula-${service}`;

function account(name: string, namespace: string, grants: Grants, scope: 'Role' | 'ClusterRole'): object[] {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const metadata = scope === 'Role' ? { name, namespace } : { name };
  const rules = Object.entries(grants).map(([key, verbs]) => {
    const slash = key.indexOf('/');
    return { apiGroups: [key.slice(0, slash)], resources: [key.slice(slash + 1)], verbs };
  });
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
