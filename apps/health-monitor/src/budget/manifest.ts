import { annotations, apps, budgetName, digestOf, labels, OsdCluster, ownLabels } from '@spirula/api';
import { DisruptionBudget, type Kube, ownerReference } from '@spirula/kube';
import { digestOfPlaces, type Place } from '@spirula/service';

export interface Budget {
  open: boolean;
  exempt: number[];
  places: Place[];
}

/**
 * There is one budget, because the eviction API fails on a pod that two match, and so that every change is one write.
 * `existing` must have been read before the places, so that a write from an older reading of them fails.
 * True if it wrote.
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
  const { name, namespace } = cluster.metadata;
  const leftOut = { key: labels.osd, operator: 'NotIn', values: budget.exempt.map(String) };
  const spec = {
    maxUnavailable: budget.open ? 1 : 0,
    unhealthyPodEvictionPolicy: 'AlwaysAllow',
    selector: { matchLabels: ownLabels(name, apps.osd), matchExpressions: budget.exempt.length > 0 ? [leftOut] : [] },
  };
  const notes = {
    [annotations.guards]: digestOfPlaces(budget.places),
    [annotations.digest]: digestOf(JSON.stringify(spec)),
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
