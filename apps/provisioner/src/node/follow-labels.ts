import { annotations, isPaused, OsdNode, recordOf, type ReconcileStatus } from '@spirula/api';
import { hostnameOf, openQuestion, relabelled } from '@spirula/disks';
import { BareDeployment, type Kube } from '@spirula/kube';
import { survey } from '../agent-jobs.ts';
import { stateOf } from '../running.ts';
import type { Scope } from '../scope.ts';
import type { NodeFacts } from './facts.ts';

/**
 * Runs a Job that reads the OSD labels on the disks if disk ids have changed, and corrects the OSD records to match. No
 * pod is restarted.
 */
export async function followLabels(
  kube: Kube,
  scope: Scope,
  { node, host, osds }: NodeFacts,
): Promise<ReconcileStatus | 'changed' | undefined> {
  if (!host || isPaused(scope.cluster) || scope.settings.errors.length > 0) return undefined;
  // An OSD that an operation holds is left to that operation, whose wipe finds the disks by the OSD's uuid.
  const free = osds.filter((osd) => osd.heldBy === undefined && stateOf(osd) !== 'Destroyed');
  const records = free.map(({ record }) => record);
  const token = openQuestion(node.status, records);
  if (token === undefined) return undefined;
  const found = await survey(kube, scope, { node, hostname: hostnameOf(host), token });
  if (!Array.isArray(found)) return found;

  const moved = new Map(relabelled(node.status, records, found).map((record) => [record.uuid, record]));
  // The Deployments are patched first, because their records take precedence over the OsdNode's.
  for (const deployment of free.flatMap((osd) => osd.deployment ?? [])) {
    const record = moved.get(recordOf(deployment)?.uuid ?? '');
    const metadata = { annotations: { [annotations.osd]: JSON.stringify(record) } };
    if (record) await kube.patch(BareDeployment, deployment, { metadata });
  }
  const entries = node.status.osds?.map((osd) => ({ ...osd, ...moved.get(osd.uuid) }));
  await kube.setStatus(OsdNode, node, { osds: entries, surveyedFor: token });
  return 'changed';
}
