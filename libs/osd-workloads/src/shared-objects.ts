import { annotations, digestOf, type Kind, luksKeyField, luksKeyName, ownLabels, type Resource } from '@spirula/api';
import { ConfigMap, type Kube, type Manifest, retryOnConflict, Secret } from '@spirula/kube';
import { bootstrapName, clusterOverride, connectionName } from './manifests/pod.ts';
import type { CephView, Scope } from './scope.ts';

/**
 * Creates or replaces an object that Spirula alone owns, and writes nothing if the object is already as wanted. `check`
 * is called with the existing object, and may throw to prevent the write.
 */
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

/**
 * Writes the ConfigMap with the cluster's fsid and monitor addresses. Pods read it at each start, so a monitor that
 * moves restarts nothing. Like the OSDs, the ConfigMap outlives the OsdCluster.
 */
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

/**
 * Spirula has its own bootstrap user beside Rook, because Rook deletes client.bootstrap-osd at the end of each
 * reconcile, which may be in the middle of a prepare.
 */
export const ownBootstrapEntity = 'client.spirula.bootstrap-osd';

export async function putBootstrapKey(
  kube: Kube,
  { name, namespace, rook }: Scope,
  { asAdmin }: CephView,
): Promise<void> {
  const entity = rook ? ownBootstrapEntity : 'client.bootstrap-osd';
  const key = await asAdmin((ceph) => ceph.keyFor(entity, ['mon', 'allow profile bootstrap-osd']));
  const keyring = `[${entity}]\nkey = ${key}\n`;
  await put(kube, Secret, {
    metadata: { name: bootstrapName(name), namespace, labels: ownLabels(name) },
    stringData: { keyring },
  });
}

/**
 * Makes the Secret of a data claim hold `key`. The key must also be stored elsewhere, because the Secret is immutable,
 * so a Secret with another key is deleted first. With `keepOld`, that other key is kept in the new Secret. The Secret
 * has no owner reference, because the data is lost without it.
 */
export async function putLuksKey(
  kube: Kube,
  { name, namespace }: Scope,
  dataClaim: string,
  key: string,
  keepOld = false,
): Promise<void> {
  const metadata = { name: luksKeyName(dataClaim), namespace, labels: ownLabels(name) };
  const existing = await kube.get(Secret, namespace, metadata.name);
  const old = existing?.data[luksKeyField];
  if (old === key) return;
  if (existing) await kube.remove(Secret, existing, 'Background');
  const stringData = { [luksKeyField]: key, ...(keepOld && old && { [previousKeyField]: old }) };
  await kube.create(Secret, { metadata, immutable: true, stringData });
}

/** The Secret field in which a handover keeps a LUKS key that it has overwritten. */
export const previousKeyField = 'previous-key';

/**
 * Returns the name of the ConfigMap that overrides Ceph's settings on a node: Rook's ConfigMap for that node if there
 * is one, and otherwise the cluster's.
 */
export async function overrideFor(kube: Kube, namespace: string, hostname: string | undefined): Promise<string> {
  const own =
    hostname === undefined ? undefined : await kube.get(ConfigMap, namespace, `${clusterOverride}-${hostname}`);
  return own && 'node.config.rook.io/osd' in own.metadata.labels ? own.metadata.name : clusterOverride;
}
