import { annotations, apps, budgetName, digestOf, group, OsdCluster, ownLabels } from '@spirula/api';
import { digestOfReservations, type DisruptionReservation } from '@spirula/disruptions';
import { DisruptionBudget, type Kube, ownerReference, Pod } from '@spirula/kube';

/**
 * This key is both a label and an annotation. The label on an OSD's pod holds the pod's own uid, so that a selector can
 * name that pod and not its successor. The label permits nothing by itself. The annotation on the disruption budget
 * lists the uids that the selector leaves out.
 */
const evictable = `${group}/evictable`;

export interface Budget {
  /** The pods that may be evicted. The budget refuses the eviction of every other OSD pod that is Ready. */
  pods: Pod[];
  reservations: DisruptionReservation[];
}

/**
 * Returns the uids of the pods that a budget leaves out. Returns undefined if there is no budget, or if the budget
 * lacks the annotation that lists them.
 */
export function evictableUnder(budget: DisruptionBudget | undefined): string[] | undefined {
  return budget?.metadata.annotations[evictable]?.split(',').filter(Boolean);
}

/**
 * Returns the budget's limit. Neither of the two limits allows an eviction. But Kubernetes counts maxUnavailable from
 * the Deployments' replicas, so it has one eviction to spare between a Deployment being scaled to zero and its pod
 * being deleted. While Spirula is stopping an OSD, the limit is therefore a minAvailable that cannot be reached. That
 * limit is not used at other times, because it sets off the usual alert for a budget with too few healthy pods.
 */
function limitFor(reservations: DisruptionReservation[]): { minAvailable: number } | { maxUnavailable: number } {
  // Guard: no eviction is spare while Spirula stops an OSD.
  if (reservations.some(({ owner }) => owner !== 'NodeDrain')) return { minAvailable: 1_000_000 };
  // Guard: the budget allows no eviction.
  const maxUnavailable = 0;
  return { maxUnavailable };
}

/**
 * Writes the OsdCluster's disruption budget, or deletes it if `budget` is undefined. Returns true if it did either.
 * There is one budget, because the eviction API fails on a pod that two budgets match, and so that every change is one
 * write. `existing` must have been read before the reservations, so that a write based on older reservations fails.
 */
export async function putBudget(
  kube: Kube,
  cluster: OsdCluster,
  existing: DisruptionBudget | undefined,
  budget: Budget | undefined,
): Promise<boolean> {
  if (!budget) {
    if (existing) await kube.remove(DisruptionBudget, existing, 'Background');
    return existing !== undefined;
  }
  await Promise.all(
    budget.pods
      .filter(({ metadata }) => metadata.labels[evictable] !== metadata.uid)
      .map((pod) => kube.patch(Pod, pod, { metadata: { labels: { [evictable]: pod.metadata.uid } } })),
  );
  const { name, namespace } = cluster.metadata;
  const uids = budget.pods.map(({ metadata }) => metadata.uid).toSorted();
  const leftOut = { key: evictable, operator: 'NotIn', values: uids };
  const spec = {
    ...limitFor(budget.reservations),
    unhealthyPodEvictionPolicy: 'AlwaysAllow',
    selector: { matchLabels: ownLabels(name, apps.osd), matchExpressions: uids.length > 0 ? [leftOut] : [] },
  };
  const notes = {
    [annotations.guards]: digestOfReservations(budget.reservations),
    [annotations.digest]: digestOf(JSON.stringify(spec)),
    [evictable]: uids.join(),
  };
  if (Object.entries(notes).every(([key, value]) => existing?.metadata.annotations[key] === value)) return false;
  const ownerReferences = [ownerReference(OsdCluster, cluster)];
  const manifest = {
    metadata: { name: budgetName(name), namespace, labels: ownLabels(name), annotations: notes, ownerReferences },
    spec,
  };
  await (existing ? kube.replace(DisruptionBudget, existing, manifest) : kube.create(DisruptionBudget, manifest));
  return true;
}
