import type { KubeObject } from './object.ts';

const group = 'rbac.authorization.k8s.io';
const apiVersion = `${group}/v1`;

/**
 * An RBAC rule, which has an API group, space-separated resources, space-separated verbs and, optionally, the resource
 * names that the rule is limited to.
 */
export type Rule = [group: string, resources: string, verbs: string, names?: string[]];

export const account = (namespace: string, name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, namespace },
});

/** Returns a Role, or a ClusterRole if there is no namespace. */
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

/** Returns a RoleBinding, or a ClusterRoleBinding if there is no namespace. */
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
