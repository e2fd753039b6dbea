import { annotations, digestOf, type Kind, ownLabels, type Resource } from '@spirula/api';
import { ConfigMap, type Kube, type Manifest, retryOnConflict, Secret } from '@spirula/kube';
import { bootstrapName, clusterOverride, connectionName } from './manifests/pod.ts';
import type { CephView, Scope } from './scope.ts';

/** Creates or replaces an object that Spirula owns whole, and writes nothing if it is already as wanted. `check` may throw. */
export function put<T extends Resource>(
  kube: Kube,
  kind: Kind<T>,
  manifest: Manifest,
  check?: (existing: T) => void,
): Promise<void> {
  const { name = '', namespace = '' } = manifest.metadata;
  const digest = digestOf(JSON.stringify(manifest));
  const stamped = { ...manifest, metadata: { ...manifest.metadata, annotations: { [annotations.digest]: digest } } };
  return retryOnConflict(async () => {
    const existing = await kube.get(kind, namespace, name);
    if (existing) check?.(existing);
    if (!existing) await kube.create(kind, stamped);
    else if (existing.metadata.annotations[annotations.digest] !== digest) await kube.replace(kind, existing, stamped);
  });
}

/** Pods read it at each start, so a monitor that moves restarts nothing. Like the OSDs, it outlives the OsdCluster. */
export async function putConnection(kube: Kube, { name, namespace }: Scope, { map, monHost }: CephView): Promise<void> {
  const metadata = { name: connectionName(name), namespace, labels: ownLabels(name) };
  const fsidLine = `fsid = ${map.fsid}\n`;
  const data = { 'ceph.conf': `[global]\n${fsidLine}mon_host = ${monHost}\n` };
  await put(kube, ConfigMap, { metadata, data }, (existing) => {
    if (existing.data['ceph.conf']?.includes(fsidLine) ?? true) return;
    const fix = `Restore spec.ceph, or, if those OSDs are gone, delete the ConfigMap ${metadata.name}.`;
    throw new Error(
      `spec.ceph leads to the Ceph cluster ${map.fsid}, which is not the one that ${name} was set up for. ${fix}`,
    );
  });
}

export async function putBootstrapKey(kube: Kube, { name, namespace }: Scope, { asAdmin }: CephView): Promise<void> {
  const keyring = `[client.bootstrap-osd]\nkey = ${await asAdmin((ceph) => ceph.bootstrapKey())}\n`;
  await put(kube, Secret, {
    metadata: { name: bootstrapName(name), namespace, labels: ownLabels(name) },
    stringData: { keyring },
  });
}

/** The ConfigMap that overrides Ceph's settings on a node: Rook's for that node if there is one, else the cluster's. */
export async function overrideFor(kube: Kube, namespace: string, hostname: string | undefined): Promise<string> {
  const own =
    hostname === undefined ? undefined : await kube.get(ConfigMap, namespace, `${clusterOverride}-${hostname}`);
  return own && 'node.config.rook.io/osd' in own.metadata.labels ? own.metadata.name : clusterOverride;
}
