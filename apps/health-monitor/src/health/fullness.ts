import { fullnessData, fullnessIn, fullnessName, OsdCluster, ownLabels } from '@spirula/api';
import type { Usage } from '@spirula/ceph';
import { ConfigMap, type Kube, ownerReference } from '@spirula/kube';

/** A change of fewer percentage points than this is not written, so that a cluster at rest causes no writes. */
const stepPercent = 2;

/**
 * Returns how full each OSD is, in percent, or undefined if no OSD differs from `recorded` by `stepPercent` or more.
 */
export function newFullness(recorded: Map<number, number>, usage: Map<number, Usage>): Map<number, number> | undefined {
  const now = new Map(usage.entries().map(([id, { used, total }]) => [id, Math.round((100 * used) / total)]));
  return now.entries().some(([id, percent]) => Math.abs(percent - (recorded.get(id) ?? 0)) >= stepPercent)
    ? now
    : undefined;
}

export async function recordFullness(kube: Kube, cluster: OsdCluster, usage: Map<number, Usage>): Promise<void> {
  const { name, namespace } = cluster.metadata;
  const stored = await kube.get(ConfigMap, namespace, fullnessName(name));
  const percents = newFullness(fullnessIn(stored?.data), usage);
  if (!percents) return;
  const metadata = {
    name: fullnessName(name),
    namespace,
    labels: ownLabels(name),
    ownerReferences: [ownerReference(OsdCluster, cluster)],
  };
  const data = fullnessData(percents);
  await (stored ? kube.patch(ConfigMap, stored, { data }) : kube.create(ConfigMap, { metadata, data }));
}
