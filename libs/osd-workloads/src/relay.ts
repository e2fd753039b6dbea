import { apps, labels, ownLabels, rookApps, type StringMap } from '@spirula/api';
import { DaemonSet, type Kube, Pod, Secret } from '@spirula/kube';
import { crashUser, relayDaemonSet, relayName } from './manifests/relay.ts';
import type { CephView, Scope } from './scope.ts';
import { put } from './shared-objects.ts';

/**
 * Runs the relay DaemonSet on the storage nodes and on the nodes of portable OSDs, except where Rook's crash collector
 * or exporter does that work.
 */
export async function putRelay(kube: Kube, scope: Scope, { asAdmin }: CephView, storageNodes: string[]): Promise<void> {
  const { name, namespace, cluster, settings } = scope;
  if (!settings.policy.relay || cluster.status.image === undefined) {
    const existing = await kube.get(DaemonSet, namespace, relayName(name));
    if (existing) await kube.remove(DaemonSet, existing, 'Background');
    return;
  }
  const nodesOf = async (selector: StringMap): Promise<string[]> =>
    (await kube.list(Pod, namespace, selector)).flatMap(({ spec }) => spec.nodeName ?? []);
  const [withClaims, ...rooks] = await Promise.all([
    cluster.status.deviceSets ? nodesOf(ownLabels(name, apps.osd)) : [],
    ...[rookApps.crashCollector, rookApps.exporter].map((app) => nodesOf({ [labels.app]: app })),
  ]);
  const nodes = new Set([...storageNodes, ...withClaims]).difference(new Set(rooks.flat()));

  // Ceph's audit log records every read of a key, so the key is read only if its Secret is missing.
  if (!(await kube.get(Secret, namespace, relayName(name)))) {
    const key = await asAdmin((ceph) => ceph.keyFor(crashUser, ['mon', 'profile crash', 'mgr', 'profile crash']));
    await kube.ensure(Secret, {
      metadata: { name: relayName(name), namespace, labels: ownLabels(name) },
      stringData: { keyring: `[${crashUser}]\nkey = ${key}\n` },
    });
  }
  await put(kube, DaemonSet, relayDaemonSet(scope, [...nodes].toSorted()));
}
