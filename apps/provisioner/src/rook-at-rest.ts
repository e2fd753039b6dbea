import {
  labels,
  osdNames,
  type OsdRecord,
  reconciling,
  rookApps,
  rookDrains,
  rookLabels,
  type ReconcileStatus,
} from '@spirula/api';
import { rookClaims } from '@spirula/disks';
import { type CephCluster, ConfigMap, Job, type Kube, listRookOsds, Pod, type RookOsd } from '@spirula/kube';
import { dig } from '@spirula/storage-spec';
import { rooksKeyGeneration } from './handover/from-rook.ts';
import type { Scope } from './scope.ts';

type Beside = Pick<Scope, 'rook' | 'settings'>;

/**
 * Returns whether Rook is reconciling, has yet to reconcile the last change to its CephCluster, or has failed to
 * reconcile that change and will try again.
 */
function isUnsettled({ metadata, status }: CephCluster): boolean {
  return (status?.observedGeneration ?? 0) < metadata.generation || status?.phase === 'Progressing';
}

/**
 * Returns whether a handover must wait for Rook's reconcile. Rook never completes a reconcile while it has a Deployment
 * for a device set that has left its spec: each attempt then fails with "failed to find valid VolumeSource". In that
 * case it is safe not to wait, because Rook cancels the reconcile of an older spec as soon as the spec changes.
 */
export function isReconciling({ rook, settings }: Beside, osds: RookOsd[]): boolean {
  if (!rook || !isUnsettled(rook)) return false;
  return !osds.some(({ deviceSet }) => deviceSet !== undefined && !settings.rookDeviceSets.has(deviceSet));
}

/**
 * Returns why an update may stop no OSD now, if Rook runs OSDs too. A new image or key generation makes both tools
 * restart their OSDs, and Ceph could tell each at the same moment that a different failure domain is ok to stop. So
 * Rook goes first.
 *
 * A Rook reconcile that keeps failing is waited for only while Rook has an OSD left to restart. Rook may be failing for
 * the very reason that Spirula's OSDs are not updated yet: it refuses to go on with mixed versions in an unhealthy
 * cluster.
 */
export function rooksTurn({ rook, settings }: Beside, osds: RookOsd[]): ReconcileStatus | undefined {
  const managed = osds.filter(
    (osd) => rookClaims(settings, osd) && !(rookLabels.fence in osd.deployment.metadata.labels),
  );
  if (!rook || managed.length === 0 || !isUnsettled(rook)) return undefined;
  const wantedImage = dig(rook.spec, 'cephVersion', 'image');
  const dueGeneration = Math.min(settings.rookSecurity.keyGeneration, rook.status?.cephx?.mgr?.keyGeneration ?? 0);
  const behind = managed.filter(
    ({ image, deployment }) =>
      image !== wantedImage ||
      (rooksKeyGeneration(deployment) ?? 0) < dueGeneration ||
      deployment.status.observedGeneration < deployment.metadata.generation,
  );
  if (behind.length > 0) {
    const message = `Rook's operator has yet to restart its own ${osdNames(behind.map(({ id }) => id))}.`;
    return reconciling(
      'WaitingForTurn',
      message,
      "The next wave begins after that. The CephCluster's status says how far Rook is.",
    );
  }
  const isAtWork = rook.status?.conditions.some(({ type, status }) => type === 'Progressing' && status === 'True');
  const message = "Rook's operator is reconciling the CephCluster, and may restart its own OSDs.";
  return isAtWork ? reconciling('WaitingForTurn', message, 'The next wave begins when that has ended.') : undefined;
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
