import { labels, type OsdRecord, type ReconcileStatus, reconciling, rookApps, rookDrains } from '@spirula/api';
import { ConfigMap, isUnsettled, Job, type Kube, listRookOsds, Pod, type RookOsd } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';

type Beside = Pick<Scope, 'rook' | 'settings'>;

/**
 * Returns whether a handover must wait for Rook's reconcile. Rook never completes a reconcile while it has a Deployment
 * for a device set that has left its spec: each attempt then fails with "failed to find valid VolumeSource". In that
 * case it is safe not to wait, because Rook cancels the reconcile of an older spec as soon as the spec changes.
 */
export function isReconciling({ rook, settings }: Beside, osds: RookOsd[]): boolean {
  if (!rook || !isUnsettled(rook)) return false;
  return !osds.some(({ deviceSet }) => deviceSet !== undefined && !settings.rookDeviceSets.has(deviceSet));
}

/** Returns a status if Rook is doing something that a handover must wait for. */
export async function rookBusy(kube: Kube, scope: Scope): Promise<ReconcileStatus | undefined> {
  const { namespace } = scope;
  const [osds, jobs, drains] = await Promise.all([
    listRookOsds(kube, namespace),
    kube.list(Job, namespace, { [labels.app]: rookApps.prepare }),
    kube.get(ConfigMap, namespace, rookDrains.name),
  ]);
  const preparing = jobs.find(
    ({ status }) => !status.conditions.some(({ type }) => type === 'Complete' || type === 'Failed'),
  );
  const busy = (message: string): ReconcileStatus =>
    reconciling('RookBusy', message, 'It begins when Rook has finished.');
  if (isReconciling(scope, osds)) return busy("Rook's operator has not finished its reconcile of the CephCluster.");
  if (preparing) return busy(`Rook's Job ${preparing.metadata.name} is running.`);
  if (drains?.data[rookDrains.key]) return busy(`Rook is letting ${drains.data[rookDrains.key]} drain.`);
  return undefined;
}

/**
 * Lists Rook's pods that may be changing an OSD's LUKS key. An unscheduled rotation pod is left out, because it cannot
 * be scheduled once Rook's pod for the OSD is gone.
 */
export async function rooksKeyRotations(
  kube: Kube,
  namespace: string,
  { id, claims, encrypted }: OsdRecord,
): Promise<Pod[]> {
  if (!claims || !encrypted) return [];
  return (await kube.list(Pod, namespace, { [labels.app]: rookApps.keyRotation })).filter(
    ({ metadata, spec, status }) =>
      metadata.name.startsWith(`${rookApps.keyRotation}-${id}-`) &&
      spec.nodeName !== undefined &&
      !['Succeeded', 'Failed'].includes(status.phase ?? ''),
  );
}
