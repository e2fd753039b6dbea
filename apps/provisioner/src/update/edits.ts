import { annotations, apps, manager, OsdCluster, ownLabels, recordOf, type UpdateStatus } from '@spirula/api';
import { BareDeployment, kind, type Kube } from '@spirula/kube';
import { recordedHashesOf, type Scope } from '@spirula/osd-workloads';
import { dig } from '@spirula/storage-spec';
import { z } from 'zod';

// A person pauses an OSD in order to edit its Deployment. When they resume it, the update puts the Deployment back.

/** This key in a Deployment's settings hashes has the update write its pod template again. */
export const editedByHand = 'an edit by hand';

const Managed = kind('apps/v1', 'Deployment', {
  metadata: z.object({ managedFields: z.array(z.object({ manager: z.string(), fieldsV1: z.unknown() })).default([]) }),
});

export function pausedIn({ spec: { suspend = false, suspendOsds = [] } }: OsdCluster): UpdateStatus['paused'] {
  return suspend || suspendOsds.length > 0 ? { all: suspend, osds: suspendOsds } : undefined;
}

/** Marks the resumed OSDs whose pod spec someone else has written to, and then records what is paused now. */
export async function notePauses(kube: Kube, { cluster, name, namespace }: Scope): Promise<void> {
  const [before, paused] = [cluster.status.update?.paused, pausedIn(cluster)];
  const isIn = (pauses: typeof paused, id = -1): boolean => Boolean(pauses?.all || pauses?.osds.includes(id));
  for (const deployment of await kube.list(BareDeployment, namespace, ownLabels(name, apps.osd))) {
    const id = recordOf(deployment)?.id;
    if (!isIn(before, id) || isIn(paused, id)) continue;
    const { managedFields = [] } = (await kube.get(Managed, namespace, deployment.metadata.name))?.metadata ?? {};
    if (!managedFields.some((one) => one.manager !== manager && dig(one.fieldsV1, 'f:spec', 'f:template', 'f:spec')))
      continue;
    const hashes = JSON.stringify({ ...recordedHashesOf(deployment), [editedByHand]: 'true' });
    await kube.patch(BareDeployment, deployment, { metadata: { annotations: { [annotations.settings]: hashes } } });
  }
  await kube.setStatus(OsdCluster, cluster, { update: { ...cluster.status.update, paused } });
}
