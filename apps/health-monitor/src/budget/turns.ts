import type { ReconcileStatus } from '@spirula/api';
import type { Pod } from '@spirula/kube';
import { askingNodes, type BudgetFacts, closedBecause, exempt } from './decide.ts';

// A refused eviction leaves no trace, and a cordon can last for months, so nothing shows that a drain is waiting. One
// OSD pod of a cordoned node is therefore left out of the disruption budget, and the eviction of that pod shows that a
// drain has begun. Failure domains with cordoned nodes take turns at this.

/** The length of a turn, in which "kubectl drain" retries an eviction three times. */
const turnMs = 15_000;

export interface Turn {
  /** One OSD of each cordoned node in the failure domain whose turn it is. */
  osds: { id: number; node: string }[];
  /** The time until the next failure domain's turn. It is set only if several domains have cordoned nodes. */
  endsInMs?: number;
}

/**
 * Returns the Ready pods of these OSDs, since only a Ready pod needs permission to be evicted. A pod that has yet to
 * start must not inherit the permission of the pod before it.
 */
function guardedPods(facts: BudgetFacts, ids: number[]): Pod[] {
  return facts.osds
    .flatMap(({ osd, pods }) => (ids.includes(osd.id) ? pods : []))
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined)
    .filter(({ status }) => status.conditions.some((one) => one.type === 'Ready' && one.status === 'True'));
}

/**
 * Returns the OSDs with which a node drain may begin now. The turn follows the clock, so that every replica and every
 * neighbouring OsdCluster agrees on it without a shared record.
 */
export function turnOf(facts: BudgetFacts): Turn {
  if (closedBecause(facts) !== undefined) return { osds: [] };
  const firsts = askingNodes(facts).flatMap(({ node, osds, begun }) => {
    const first = begun ? undefined : osds.find(({ id, up }) => up && guardedPods(facts, [id]).length > 0);
    return first ? [{ id: first.id, node }] : [];
  });
  const byDomain = Map.groupBy(firsts, ({ id }) => facts.domainOf(id));
  const { cordoned, evictable } = facts.neighbours;
  const domains = [...new Set([...byDomain.keys(), ...cordoned.map((id) => facts.domainOf(id))])].toSorted();
  const domain = domains[Math.floor(facts.now / turnMs) % domains.length] ?? '';
  // If a neighbouring OsdCluster still allows an eviction in another failure domain, that turn must end first.
  const isFree = evictable.every((id) => facts.domainOf(id) === domain);
  const osds = (isFree && byDomain.get(domain)) || [];
  return { osds, endsInMs: firsts.length > 0 && domains.length > 1 ? turnMs - (facts.now % turnMs) : undefined };
}

/**
 * Returns the pods to leave out of the budget, and Ceph's reason against stopping the OSDs of `turn`, if it has one.
 * `before` holds the uids that the budget left out before the pods were read, if that is known.
 */
export async function decideEvictable(
  facts: BudgetFacts,
  turn: Turn,
  before: string[] | undefined,
  blockerOfStop: (ids: number[]) => Promise<ReconcileStatus | undefined>,
): Promise<{ pods: Pod[]; blocker?: ReconcileStatus }> {
  const ids = turn.osds.map(({ id }) => id);
  const [granted, offered] = [guardedPods(facts, exempt(facts)), guardedPods(facts, ids)];
  const pods = [...granted, ...offered];
  if (offered.every(({ metadata }) => before?.includes(metadata.uid))) return { pods };
  // A pod that loses its permission may have been evicted since it was read. So the budget closes first, and the turn
  // begins in the next reconcile, which would see that eviction.
  if (!before?.every((uid) => pods.some(({ metadata }) => metadata.uid === uid))) return { pods: granted };
  const blocker = await blockerOfStop(ids);
  return { pods: blocker ? granted : pods, blocker };
}
