import { annotations, budgetName, labels, OsdCluster, ownLabels, rookApps, rookLabels } from '@spirula/api';
import { activeReservations } from '@spirula/disruptions';
import { DisruptionBudget, type Kube, ownerReference } from '@spirula/kube';
import { type BudgetFacts, missing } from './decide.ts';

// Rook's disruption budget counts only Rook's OSDs, so it would let one of them be evicted while one of Spirula's OSDs
// is unavailable. For that time a second budget covers Rook's pods. The eviction API refuses to evict a pod that two
// budgets match.

/** Returns Spirula's own OSDs that are stopped or down, or are about to be. */
function ownAway(facts: BudgetFacts): number[] {
  const own = new Set(facts.osds.map(({ osd }) => osd.id));
  const reserved = activeReservations(facts.reservations, facts.map);
  return [...reserved, ...missing(facts).filter(({ id, fresh }) => own.has(id) && !fresh)].map(({ id }) => id);
}

/**
 * Returns undefined if Rook's pods need no second budget. Otherwise returns the OSDs that the second budget leaves out:
 * those that are down, and those in the one failure domain where Spirula's OSDs are unavailable, so that a node with
 * OSDs of both tools can be drained. `held` says whether the second budget exists. If so, it stays until the OSDs that
 * came back have caught up, unless Rook is guarding a drain of its own.
 */
export function rooksExempt(facts: BudgetFacts, held: boolean): number[] | undefined {
  const own = new Set(facts.osds.map(({ osd }) => osd.id));
  const others = facts.map.osds.filter(({ id }) => !own.has(id));
  const away = ownAway(facts);
  const catchingUp = held && !facts.whole && facts.rookDrain === undefined;
  if (others.length === 0 || (away.length === 0 && !catchingUp)) return undefined;
  const [domain, second] = new Set(away.map((id) => facts.domainOf(id)));
  const isNear = (id: number): boolean => second === undefined && domain !== undefined && facts.domainOf(id) === domain;
  return others.filter(({ id, up }) => !up || isNear(id)).map(({ id }) => id);
}

export const rooksBudgetName = (cluster: string): string => `${budgetName(cluster)}-rook`;

export async function putRooksBudget(
  kube: Kube,
  cluster: OsdCluster,
  existing: DisruptionBudget | undefined,
  exempt: number[] | undefined,
): Promise<void> {
  if (!exempt) return existing && (await kube.remove(DisruptionBudget, existing, 'Background'));
  const { name, namespace } = cluster.metadata;
  const notes = { [annotations.digest]: exempt.join() || 'none' };
  if (existing?.metadata.annotations[annotations.digest] === notes[annotations.digest]) return;
  const leftOut = { key: rookLabels.osd, operator: 'NotIn', values: exempt.map(String) };
  const ownerReferences = [ownerReference(OsdCluster, cluster)];
  const manifest = {
    metadata: { name: rooksBudgetName(name), namespace, labels: ownLabels(name), annotations: notes, ownerReferences },
    spec: {
      maxUnavailable: 0,
      selector: { matchLabels: { [labels.app]: rookApps.osd }, matchExpressions: exempt.length > 0 ? [leftOut] : [] },
    },
  };
  await (existing ? kube.replace(DisruptionBudget, existing, manifest) : kube.create(DisruptionBudget, manifest));
}
