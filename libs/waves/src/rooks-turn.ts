import { osdNames, type ReconcileStatus, reconciling, rookLabels } from '@spirula/api';
import { rookClaims } from '@spirula/disks';
import { isUnsettled, type RookOsd, rooksKeyGeneration } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';
import { dig } from '@spirula/storage-spec';

type Beside = Pick<Scope, 'rook' | 'settings'>;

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
