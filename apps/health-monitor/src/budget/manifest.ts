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
 */
export async function putBudget(
  kube: Kube,
  cluster: OsdCluster,
  existing: DisruptionBudget | undefined,
  budget: Budget | undefined,
): Promise<void> {
  if (!budget) return existing && kube.remove(DisruptionBudget, existing, 'Background');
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
  if (Object.entries(notes).every(([key, value]) => existing?.metadata.annotations[key] === value)) return;
  const ownerReferences = [ownerReference(OsdCluster, cluster)];
  const manifest = {
    metadata: { name: budgetName(name), namespace, labels: ownLabels(name), annotations: notes, ownerReferences },
    spec,
  };
  await (existing ? kube.replace(DisruptionBudget, existing, manifest) : kube.create(DisruptionBudget, manifest));
}
