import { type BudgetStatus, type Drain, OsdCluster, osdNames } from '@spirula/api';
import { announce, type Context } from '@spirula/controller';
import { retryOnConflict } from '@spirula/kube';
import { askingNodes, type BudgetFacts, closedBecause, exempt } from './decide.ts';

const mostListed = 50;

/** Returns the OsdCluster's `status.budget`. `stopBlockers` holds Ceph's reason against stopping each node's OSDs. */
export function budgetStatus(
  facts: BudgetFacts,
  stopBlockers: Map<string, string>,
): Omit<BudgetStatus, 'observedGeneration'> {
  const closed = closedBecause(facts);
  const repair = facts.stuck ? ` ${facts.stuck.message} ${facts.stuck.next}` : '';
  const free = exempt(facts);
  const drains = askingNodes(facts).map(({ node, osds, begun, obstacle }): Drain => {
    const ids = osds.map(({ id }) => id);
    const [nooutUntil] = facts.reservations
      .filter((reservation) => reservation.node === node)
      .flatMap((reservation) => reservation.nooutUntil ?? [])
      .toSorted();
    if (ids.every((id) => free.includes(id) || facts.leaving.includes(id)))
      return { node, allowed: true, message: `${osdNames(ids)} may be down.`, nooutUntil };
    if (!begun && closed === undefined)
      return {
        node,
        allowed: false,
        message: stopBlockers.get(node) ?? 'It is cordoned. A drain would be let through.',
      };
    const why = obstacle ?? (begun ? undefined : closed);
    return {
      node,
      allowed: false,
      message:
        why === undefined ? (stopBlockers.get(node) ?? 'Ceph is being asked.') : `It is held, because ${why}.${repair}`,
      nooutUntil,
    };
  });
  return {
    open: closed === undefined,
    message:
      closed === undefined ? 'Any one node may be drained.' : `No further drain may begin, because ${closed}.${repair}`,
    drains: drains.length > 0 ? drains.slice(0, mostListed) : undefined,
  };
}

export async function reportBudget(
  context: Context,
  cluster: OsdCluster,
  budget: BudgetStatus | undefined,
): Promise<void> {
  const { kube } = context;
  const { name, namespace } = cluster.metadata;
  await retryOnConflict(async () => {
    const fresh = await kube.get(OsdCluster, namespace, name);
    if (fresh) await kube.setStatus(OsdCluster, fresh, { budget });
  });
  const wasAllowed = (node: string): boolean =>
    cluster.status.budget?.drains?.some((old) => old.node === node && old.allowed) ?? false;
  for (const { node, message } of (budget?.drains ?? []).filter((drain) => drain.allowed && !wasAllowed(drain.node)))
    await announce(context, {
      on: [OsdCluster, cluster],
      subject: 'node',
      reason: 'DrainAllowed',
      cluster: name,
      node,
      message: `${node}: ${message}`,
    });
}
