import type { KubeObject } from './object.ts';

const group = 'rbac.authorization.k8s.io';
const apiVersion = `${group}/v1`;

/** An API group, its resources and their verbs, each with spaces between, and the names that they are limited to. */
export type Rule = [group: string, resources: string, verbs: string, names?: string[]];

export const account = (namespace: string, name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, namespace },
});

/** Without a namespace, a ClusterRole. */
export const role = (namespace: string | undefined, name: string, rules: Rule[]): KubeObject => ({
  apiVersion,
  kind: namespace ? 'Role' : 'ClusterRole',
  metadata: { name, namespace },
  rules: rules.map(([own, resources, verbs, resourceNames]) => ({
    apiGroups: [own],
    resources: resources.split(' '),
    verbs: verbs.split(' '),
    resourceNames,
  })),
});

/** Without a namespace, a ClusterRoleBinding. */
export const binding = (
  namespace: string | undefined,
  name: string,
  granted: KubeObject,
  to: KubeObject,
): KubeObject => ({
  apiVersion,
  kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
  metadata: { name, namespace },
  roleRef: { apiGroup: group, kind: granted.kind, name: granted.metadata.name },
  subjects: [{ kind: to.kind, ...to.metadata }],
});
