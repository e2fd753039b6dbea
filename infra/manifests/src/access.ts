import { accountOf, agentAccount, agentGrants, type Grants, serviceGrants, serviceNamespace } from '@spirula/api';

export { accountOf, serviceGrants, serviceNamespace };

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
