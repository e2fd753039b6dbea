import { isFinal, isForecast, isPaused, labels, OsdCluster, OsdOperation, serviceFor } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import type { Context } from '@spirula/controller';
import { loadSettings } from '@spirula/controller/settings';
import { gitOpsOf } from '@spirula/kube';

// Operations that have ended get labels, by which people and the other services tell them from running ones. After
// `policy.keepOperationsSeconds` they are deleted.

export type HistoryStep = 'label' | 'delete';

/** Returns what is to be done with an operation, if anything. The function is pure. */
export function decideHistory(operation: OsdOperation, keepSeconds: number, now: number): HistoryStep | undefined {
  const { metadata, status } = operation;
  const { phase, steps = [], published = 0 } = status;
  // An operation that has a finalizer still has something to undo.
  if (!isFinal(phase) || metadata.finalizers.length > 0 || metadata.deletionTimestamp) return undefined;
  const endedAt = Date.parse(steps.at(-1)?.at ?? metadata.creationTimestamp);
  const hasExpired = now >= endedAt + keepSeconds * 1000 && published >= steps.length;
  if (hasExpired && !mightComeBack(operation)) return 'delete';
  return metadata.labels[labels.ended] === phase ? undefined : 'label';
}

/** Whether something might create the operation again once it was gone, and so have it carried out again. */
function mightComeBack(operation: OsdOperation): boolean {
  const { metadata, spec, status } = operation;
  const isOwned =
    gitOpsOf(operation) !== undefined ||
    'meta.helm.sh/release-name' in metadata.annotations ||
    // Argo CD before version 3 marks its objects with this label alone.
    'app.kubernetes.io/instance' in metadata.labels;
  if (isOwned) return true;
  // No file can be applied under a generated name, which is what the command gives.
  if (metadata.generateName !== undefined || isForecast(spec)) return false;
  // Any other may come from a file that is applied again, or be Spirula's record that a proposal was turned down. That
  // is harmless only if it names the uuids of OSDs that are gone, or if Spirula made it for a cause that has ended.
  const isSpent = serviceFor(spec) === 'remover' || labels.managedBy in metadata.labels;
  return !(status.phase === 'Completed' && spec.target.uuids && isSpent);
}

export async function reconcileHistory({ kube }: Context, { namespace, name }: Key): Promise<Outcome> {
  const cluster = await kube.get(OsdCluster, namespace, name);
  if (!cluster) return 'done';
  const { policy, errors } = (await loadSettings(kube, cluster)).settings;
  // Under a spec with an error, the policy may not be the one that was meant.
  const keepSeconds = errors.length > 0 || isPaused(cluster) ? Infinity : policy.keepOperationsSeconds;
  const operations = await kube.list(OsdOperation, namespace);
  for (const operation of operations.filter(({ spec }) => spec.cluster === name)) {
    const step = decideHistory(operation, keepSeconds, Date.now());
    const own = { [labels.action]: operation.spec.action, [labels.ended]: operation.status.phase ?? null };
    if (step === 'delete') await kube.remove(OsdOperation, operation, 'Background');
    if (step === 'label') await kube.patch(OsdOperation, operation, { metadata: { labels: own } });
  }
  return 'done';
}
