import { labels, type OsdRecord, reconciling, rookApps, rookDrains, type Standing } from '@spirula/api';
import { ConfigMap, Job, type Kube, listRookOsds, Pod, type RookOsd } from '@spirula/kube';
import type { Scope } from './scope.ts';

/**
 * Whether Rook is in a reconcile, or has yet to begin one for the last change to its CephCluster. It never ends one while it has a Deployment for a
 * device set that has left its spec: each reconcile then fails with "failed to find valid VolumeSource". Going on
 * without it is safe, because Rook cancels the reconcile of an older spec as soon as the spec changes.
 */
export function isReconciling({ rook, settings }: Pick<Scope, 'rook' | 'settings'>, osds: RookOsd[]): boolean {
  const { observedGeneration = 0, phase } = rook?.status ?? {};
  if (!rook || (observedGeneration >= rook.metadata.generation && phase !== 'Progressing')) return false;
  return !osds.some(({ deviceSet }) => deviceSet !== undefined && !settings.rookDeviceSets.has(deviceSet));
}

/**
 * Why an update may stop no OSD now, if Rook has OSDs too. A new image or key generation makes both tools restart theirs,
 * and each would have Ceph's yes for another failure domain at the same moment. So Rook goes first.
 */
export function rooksTurn(scope: Pick<Scope, 'rook' | 'settings'>, osds: RookOsd[]): Standing | undefined {
  if (osds.length === 0 || !isReconciling(scope, osds)) return undefined;
  const message = "Rook's operator is reconciling the CephCluster, and may restart its own OSDs.";
  return reconciling('WaitingForTurn', message, 'The next wave begins when the CephCluster is Ready.');
}

/** What Rook is doing that a handover must wait for. */
export async function rookBusy(kube: Kube, scope: Scope): Promise<Standing | undefined> {
  const { namespace } = scope;
  const [osds, jobs, drains] = await Promise.all([
    listRookOsds(kube, namespace),
    kube.list(Job, namespace, { [labels.app]: rookApps.prepare }),
    kube.get(ConfigMap, namespace, rookDrains.name),
  ]);
  const preparing = jobs.find(
    ({ status }) => !status.conditions.some(({ type }) => type === 'Complete' || type === 'Failed'),
  );
  const busy = (message: string): Standing => reconciling('RookBusy', message, 'It begins when Rook has finished.');
  if (isReconciling(scope, osds)) return busy("Rook's operator has not finished its reconcile of the CephCluster.");
  if (preparing) return busy(`Rook's Job ${preparing.metadata.name} is running.`);
  if (drains?.data[rookDrains.key]) return busy(`Rook is letting ${drains.data[rookDrains.key]} drain.`);
  return undefined;
}

/**
 * The pods of Rook's that may be changing an OSD's LUKS key. One that has no node yet can get none once Rook's own pod
 * for the OSD is gone.
 */
export async function rooksKeyRotations(kube: Kube, namespace: string, { id, claims, encrypted }: OsdRecord): Promise<Pod[]> {
  if (!claims || !encrypted) return [];
  return (await kube.list(Pod, namespace, { [labels.app]: rookApps.keyRotation })).filter(
    ({ metadata, spec, status }) =>
      metadata.name.startsWith(`${rookApps.keyRotation}-${id}-`) &&
      spec.nodeName !== undefined &&
      !['Succeeded', 'Failed'].includes(status.phase ?? ''),
  );
}
