import {
  apps,
  formatBytes,
  fullnessOf,
  OsdCluster,
  osdNames,
  type OsdNode,
  ownLabels,
  recordOf,
  reportIn,
  reportName,
} from '@spirula/api';
import { entryFor, type Host } from '@spirula/disks';
import { BareDeployment, ConfigMap, type Kube } from '@spirula/kube';
import { changedSettings, recordedHashesOf, settingsHashesFor } from '@spirula/osd-workloads/settings';
import type { Settings } from '@spirula/storage-spec';

// This file works out what a spec would do to a cluster that is running, for `spirula plan`.

export interface LiveEffects {
  /** The OSDs that an update would restart, each with the settings that change for it. */
  restarts: { osd: number; changes: string[] }[];
  /** The size of the OSDs that are there, and how much of it is used. */
  capacity: { totalBytes: number; usedBytes: number };
}

export async function liveEffects(
  kube: Kube,
  { namespace, name }: { namespace: string; name: string },
  settings: Settings,
  hosts: Host[],
  nodes: OsdNode[],
): Promise<LiveEffects | undefined> {
  if (!(await kube.get(OsdCluster, namespace, name))) return undefined;
  const [deployments, fullness] = await Promise.all([
    kube.list(BareDeployment, namespace, ownLabels(name, apps.osd)),
    kube.get(ConfigMap, namespace, reportName(name)),
  ]);
  const restarts = deployments.flatMap((deployment) => {
    const record = recordOf(deployment);
    if (!record) return [];
    const host = hosts.find((one) => one.name === record.node);
    // An OSD that has left the spec gets only a new image.
    const isInSpec = record.claims
      ? settings.storage.deviceSets.some((set) => set.name === record.deviceSet)
      : !host || entryFor(settings, host);
    const recorded = {
      ...recordedHashesOf(deployment),
      image: deployment.spec.template.spec.containers[0].image ?? '',
    };
    const wanted = settingsHashesFor({ name, namespace, settings, agentImage: '' }, record);
    const changes = changedSettings(recorded, wanted).filter((setting) => isInSpec || setting === 'image');
    return changes.length > 0 ? [{ osd: record.id, changes }] : [];
  });

  const percents = fullnessOf(reportIn(fullness?.data));
  const capacity = { totalBytes: 0, usedBytes: 0 };
  for (const { osds = [] } of nodes.filter(({ spec }) => spec.cluster === name).map(({ status }) => status))
    for (const { id, disk } of osds.filter((osd) => osd.in)) {
      const bytes = (disk?.sizeBytes ?? 0) / osds.filter((other) => other.disk?.id === disk?.id).length;
      capacity.totalBytes += bytes;
      capacity.usedBytes += (bytes * (percents.get(id) ?? 0)) / 100;
    }
  return { restarts: restarts.toSorted((a, b) => a.osd - b.osd), capacity };
}

/** Estimates what new disks receive, from their share of the capacity. Only Ceph can place the PGs, once the OSDs exist. */
export function bytesToFill({ capacity: { totalBytes, usedBytes } }: LiveEffects, newBytes: number): number {
  return newBytes === 0 ? 0 : Math.round((usedBytes * newBytes) / (totalBytes + newBytes));
}

export function effectLines({ restarts }: LiveEffects, fillBytes: number): string[] {
  const alike = Map.groupBy(restarts, ({ changes }) => changes.join(', '));
  return [
    ...[...alike].map(
      ([changes, some]) => `Restarts ${osdNames(some.map(({ osd }) => osd))}, for a change of ${changes}.`,
    ),
    ...(restarts.length === 0 ? ['No OSD restarts.'] : []),
    ...(fillBytes > 0
      ? [
          `About ${formatBytes(fillBytes)} will move to the new OSDs. "spirula status" has the exact forecast before it does.`,
        ]
      : []),
  ];
}
