import { apps, ownLabels, reconciling, type ReconcileStatus } from '@spirula/api';
import { Job } from '@spirula/kube';
import { type CephView, ownBootstrapEntity, type Scope } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';

/**
 * Replaces the cephx keys of Spirula's services and prepare Jobs, or returns what the replacement waits for. Ceph warns
 * about any key with an old cipher, and rejects that key once the cipher is no longer allowed.
 */
export async function rotateServiceKeys(
  { kube, connections }: Provisioner,
  { cluster, name, namespace }: Scope,
  { asAdmin }: CephView,
): Promise<ReconcileStatus | undefined> {
  const jobs = await kube.list(Job, namespace, ownLabels(name, apps.prepare));
  const running = jobs.find(
    ({ status }) => !status.conditions.some(({ type }) => ['Complete', 'Failed'].includes(type)),
  );
  if (running)
    return reconciling(
      'WaitingForTurn',
      `The Job ${running.metadata.name} uses one of Spirula's own cephx keys.`,
      'They are rotated when it has ended.',
    );
  await asAdmin((ceph) => ceph.replaceKey(ownBootstrapEntity));
  await connections.replaceServiceKeys(cluster);
  return undefined;
}
