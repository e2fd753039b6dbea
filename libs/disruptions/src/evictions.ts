import { apps, budgetName, labels, OsdCluster, ownLabels } from '@spirula/api';
import { DisruptionBudget, type Kube, Pod } from '@spirula/kube';
import { type DisruptionReservation, readDisruptions } from './reservations.ts';

/** One OsdCluster's disruption budget, and the OSD pods that it covers. */
interface Guarded {
  budget?: DisruptionBudget;
  pods: Pod[];
}

/** Another OsdCluster of the namespace, whose OSDs are in the same Ceph cluster and so may hold the same PGs. */
export interface Neighbour extends Guarded {
  reservations: DisruptionReservation[];
}

export interface Evictions extends Guarded {
  /**
   * The OSDs whose pods are terminating or pending, or whose eviction has been granted. The list includes such OSDs of
   * the neighbours, and the OSDs that a neighbour has reserved in order to stop them.
   */
  leaving: number[];
  neighbours: Neighbour[];
}

export const osdOfPod = ({ metadata }: Pod): number => Number(metadata.labels[labels.osd]);

/**
 * Returns an OsdCluster's own reservations and those of its neighbours. The disruption budget of each OsdCluster must
 * take all of these reservations into account.
 */
export const withNeighboursReservations = (
  own: DisruptionReservation[],
  { neighbours }: Pick<Evictions, 'neighbours'>,
): DisruptionReservation[] => [...own, ...neighbours.flatMap(({ reservations }) => reservations)];

/**
 * Reads the budget before the pods, because the API server notes an eviction in the budget before it deletes the pod.
 */
async function observeGuarded(kube: Kube, namespace: string, cluster: string): Promise<Guarded> {
  const budget = await kube.get(DisruptionBudget, namespace, budgetName(cluster));
  return { budget, pods: await kube.list(Pod, namespace, ownLabels(cluster, apps.osd)) };
}

function leavingOf({ budget, pods }: Guarded): number[] {
  const evicted = budget?.status.disruptedPods ?? {};
  // A pod that has yet to start shows that the previous pod is gone, while Ceph may still show the OSD as up.
  const going = pods.filter(
    ({ metadata, status }) =>
      metadata.deletionTimestamp !== undefined || metadata.name in evicted || status.phase === 'Pending',
  );
  return going.map(osdOfPod);
}

/** Two OsdClusters count as neighbours until each has reported its Ceph cluster's fsid, and the two differ. */
async function observeNeighbours(kube: Kube, namespace: string, cluster: string): Promise<Neighbour[]> {
  const all = await kube.list(OsdCluster, namespace);
  const own = all.find(({ metadata }) => metadata.name === cluster)?.status.fsid;
  const others = all.filter(
    ({ metadata, status: { fsid } }) => metadata.name !== cluster && (!own || !fsid || fsid === own),
  );
  return await Promise.all(
    others.map(async ({ metadata: { name } }) => {
      const guarded = await observeGuarded(kube, namespace, name);
      const { entries } = await readDisruptions(kube, namespace, name);
      return { ...guarded, reservations: [...entries.values()] };
    }),
  );
}

/**
 * Reads the budgets and pods of an OsdCluster and its neighbours. The OsdCluster's budget is read before the
 * neighbours' reservations, so that a write to the budget that is based on older reservations fails.
 */
export async function observeEvictions(kube: Kube, namespace: string, cluster: string): Promise<Evictions> {
  const own = await observeGuarded(kube, namespace, cluster);
  const neighbours = await observeNeighbours(kube, namespace, cluster);
  const reserved = withNeighboursReservations([], { neighbours }).map(({ id }) => id);
  return { ...own, neighbours, leaving: [...new Set([...[own, ...neighbours].flatMap(leavingOf), ...reserved])] };
}
