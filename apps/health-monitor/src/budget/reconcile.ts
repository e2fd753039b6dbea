import { OsdCluster, rookDrains, type ReconcileStatus } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import {
  blocksRecovery,
  type Ceph,
  hasEveryCopy,
  isFragile,
  isOn,
  mostListed,
  neverRecovered,
  type OsdMap,
  poolsOf,
} from '@spirula/ceph';
import type { Connections } from '@spirula/ceph-access';
import { type Context, isLate } from '@spirula/controller';
import { loadSettings } from '@spirula/controller/settings';
import { observeEvictions, readDisruptions, withNeighboursReservations } from '@spirula/disruptions';
import { blockerOfStop, StopReports } from '@spirula/disruptions/stopping';
import { ConfigMap, DisruptionBudget, isConflict, KubeError, type Pod } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { observeWorkloads, ownOsds } from '../workloads.ts';
import { type BudgetFacts, isCordoned } from './decide.ts';
import type { Failsafe } from './failsafe.ts';
import { holdDeletion, releaseDeletion } from './finalizer.ts';
import { evictableUnder, putBudget } from './manifest.ts';
import { neighbourFacts } from './neighbours.ts';
import { applyNoout, clearForgotten, planNoout, readFlags } from './noout.ts';
import { budgetStatus, reportBudget } from './report.ts';
import { decideReservations } from './reservations.ts';
import { putRooksBudget, rooksBudgetName, rooksExempt } from './rooks-osds.ts';
import { decideEvictable, turnOf } from './turns.ts';

const again = { againInMs: 1 };
/** The outcome of a pass that has found OSDs reserved and no drain asked for. It has given no permission to take back. */
export const staysClosed = { againInMs: 1000 };
/**
 * How long to wait after a permission to evict is withdrawn. The API server reads the budget and then deletes the pod,
 * so an eviction can land just after the budget has closed.
 */
const evictionMs = 500;

/**
 * Keeps the disruption budget and noout in step with the disruption reservations, and makes the reservations for node
 * drains.
 */
export async function reconcileBudget(
  context: Context,
  connections: Connections,
  failsafe: Failsafe,
  key: Key,
): Promise<Outcome> {
  const { namespace, name } = key;
  const { kube } = context;
  const began = Date.now();
  const cluster = await kube.get(OsdCluster, namespace, name);
  if (!cluster) {
    failsafe.disarm(key);
    return 'done';
  }
  if (cluster.metadata.deletionTimestamp !== undefined) {
    await failsafe.close(key, 'the OsdCluster is being deleted');
    failsafe.disarm(key);
    return await releaseDeletion(context, connections, cluster);
  }
  const evictions = await observeEvictions(kube, namespace, name);
  const [{ settings, rook }, { deployments, hosts }, record, flags, rookState] = await Promise.all([
    loadSettings(kube, cluster),
    observeWorkloads(kube, namespace, name),
    readDisruptions(kube, namespace, name),
    readFlags(kube, namespace, name),
    kube.get(ConfigMap, namespace, rookDrains.name),
  ]);
  const { policy } = settings;
  const { leaving, budget } = evictions;
  const reservations = [...record.entries.values()];
  const guarding = policy.disruptionBudget && deployments.length > 0;
  const observedGeneration = cluster.metadata.generation;
  const before = evictableUnder(budget);
  const leaveOut = async (pods: Pod[]): Promise<boolean> => {
    if (guarding && pods.length > 0) failsafe.arm(key);
    const rewritten = await putBudget(
      kube,
      cluster,
      budget,
      guarding ? { pods, reservations: withNeighboursReservations(reservations, evictions) } : undefined,
    );
    if (!guarding || pods.length === 0) failsafe.disarm(key);
    const isWithdrawn = (pod: Pod): boolean =>
      !pods.includes(pod) && pod.metadata.deletionTimestamp === undefined && !!before?.includes(pod.metadata.uid);
    if (evictions.pods.some(isWithdrawn)) await pause(evictionMs);
    return rewritten;
  };

  try {
    const { ceph } = await connections.to(cluster);
    const cordoned = hosts.filter(isCordoned).map((host) => host.name);
    const { maintenance = [] } = cluster.spec;
    const [{ pgStates, hasManager }, map, rooksBudget] = await Promise.all([
      ceph.status(),
      ceph.osdMap(),
      rook && kube.get(DisruptionBudget, namespace, rooksBudgetName(name)),
    ]);
    const osds = ownOsds(deployments, evictions.pods, map);
    const besideRook = rook !== undefined && policy.disruptionBudget && map.osds.length > osds.length;
    const mayBeAway =
      besideRook && (reservations.length + leaving.length > 0 || osds.some(({ osd }) => osd.in && !osd.up));
    const crush = cordoned.length + maintenance.length > 0 || mayBeAway ? await ceph.crush(map) : undefined;
    const facts: BudgetFacts = {
      now: Date.now(),
      map,
      osds,
      leaving,
      reservations,
      neighbours: neighbourFacts(evictions, map, cordoned),
      cordoned,
      maintenance,
      whole: hasManager && pgStates.every(({ state_name }) => hasEveryCopy(state_name)),
      stuck:
        hasManager && pgStates.some(({ state_name }) => blocksRecovery(state_name))
          ? neverRecovered((await ceph.pgs.select(map, { age: 'recent' })).pg_stats, 'Recovery is stalled')
          : undefined,
      fragile: hasManager
        ? await fragilePools(
            ceph,
            map,
            osds.map(({ osd }) => osd.id),
          )
        : [],
      rookDrain: rookState?.data[rookDrains.key] || undefined,
      domainOf: (id) => crush?.failureDomainOf(id, map.pools) ?? '',
    };
    // The budget for Rook's OSDs is written first, because a service that waits to stop an OSD goes ahead as soon as
    // the main budget has closed.
    await putRooksBudget(
      kube,
      cluster,
      rooksBudget,
      besideRook ? rooksExempt(facts, rooksBudget !== undefined) : undefined,
    );
    const question = {
      ceph,
      map,
      reservations,
      leaving,
      stopAnyway: policy.stopAnyway,
      reports: new StopReports(ceph, map),
    };
    const ask = (ids: number[]): Promise<ReconcileStatus | undefined> => blockerOfStop(ids, question);
    const turn = guarding ? turnOf(facts) : { osds: [] };
    const { pods, blocker } = await decideEvictable(facts, turn, before, ask);
    const rewritten = await leaveOut(pods);
    const noout = planNoout([...flags.entries.values()], reservations, map, facts.now);
    await holdDeletion(kube, cluster, flags.entries.size + noout.record.length > 0);
    const flagged = await applyNoout(ceph, flags, noout).finally(async () => {
      // Guard: a noout that is set late is cleared.
      if (noout.set.length > 0 && isLate(began))
        await clearForgotten(ceph, () => readFlags(kube, namespace, name), noout.set);
    });
    if (flagged) return again;
    // The code below relies on the budget having had its present contents before the evictions were read.
    if (rewritten) return again;

    const { changes, stopBlockers } = await decideReservations(facts, policy.nooutSeconds, ask);
    if (blocker) for (const { node } of turn.osds) stopBlockers.set(node, `${blocker.message} ${blocker.next}`);
    if (Object.keys(changes).length > 0) return await record.write(changes).then(() => again);
    await reportBudget(
      context,
      cluster,
      osds.length > 0 ? { observedGeneration, ...budgetStatus(facts, stopBlockers) } : undefined,
    );
    if (reservations.length > 0 && pods.length + cordoned.length + maintenance.length === 0) return staysClosed;
    const againInMs = reservations.length + stopBlockers.size > 0 ? 1000 : turn.endsInMs;
    return againInMs === undefined ? 'done' : { againInMs };
  } catch (error) {
    if (isConflict(error)) throw error;
    // A failure to get an answer is never a permission, so the budget is closed.
    await leaveOut([]);
    const cause = error instanceof KubeError ? 'a request to Kubernetes failed' : 'Ceph cannot be asked';
    const message = `No drain may begin, because ${cause}: ${messageOf(error)}`;
    await reportBudget(context, cluster, guarding ? { observedGeneration, open: false, message } : undefined);
    return { againInMs: 2000 };
  }
}

/** Returns the pools that have no copy to spare and lie on these OSDs. A pool too large to list is assumed to. */
async function fragilePools(ceph: Ceph, map: OsdMap, own: number[]): Promise<string[]> {
  const fragile = map.pools.filter(isFragile);
  const pools = fragile.filter(({ pg_num }) => pg_num <= mostListed);
  const { pg_stats = [] } = pools.length > 0 ? await ceph.pgs.select(map, { pools, age: 'recent' }) : {};
  const [poolOf, osds] = [poolsOf(map), new Set(own)];
  const used = new Set(pg_stats.filter((pg) => isOn(pg, osds)).map(({ pgid }) => poolOf(pgid)));
  return fragile.filter((pool) => used.has(pool) || !pools.includes(pool)).map(({ pool_name }) => pool_name);
}
