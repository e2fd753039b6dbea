import { isMap } from '@spirula/storage-spec';

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  [field: string]: unknown;
}

export const nameOf = ({ kind, metadata: { name, namespace } }: KubeObject): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

export const rookObject = (kind: string, namespace: string, name: string, spec: object): KubeObject => ({
  apiVersion: 'ceph.rook.io/v1',
  kind,
  metadata: { name, namespace },
  spec,
});

/**
 * Returns a Namespace that allows privileged pods, because the daemons of Ceph and Ceph-CSI need access to the host.
 */
export const namespaceObject = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } },
});

/**
 * Merges `more` over `base`. Maps are merged key by key, and any other value that is set replaces the value in `base`.
 */
export function merged<T extends object>(base: T, more: object): T {
  const one = (old: unknown, value: unknown): unknown =>
    isMap(old) && isMap(value) ? merged(old, value) : (value ?? old);
  const [a, b] = [new Map(Object.entries(base)), new Map(Object.entries(more))];
  return Object.fromEntries(
    [...new Set([...a.keys(), ...b.keys()])].map((key) => [key, one(a.get(key), b.get(key))]),
  ) as T;
}
