import { OsdCluster, rookDrains } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { type Ceph, type Connections, hasEveryCopy, isFragile, type OsdMap, poolsOf } from '@spirula/ceph';
import { ConfigMap, isConflict } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { type Context, readDisruptions, isLate } from '@spirula/service';
import { loadSettings } from '@spirula/service/settings';
import { objectionTo, observeEvictions } from '@spirula/service/stopping';
import { observeWorkloads, ownOsds } from '../workloads.ts';
import { type BudgetFacts, closedBecause, exempt } from './decide.ts';
import { putBudget } from './manifest.ts';
import { applyNoout, clearForgotten, planNoout, readFlags } from './noout.ts';
import { decidePlaces } from './places.ts';
import { budgetStatus, reportBudget } from './report.ts';

const again = { againInMs: 1 };

/** Keeps the disruption budget and noout in step with the record of disruptions, and gives drains their places in it. */
export async function reconcileBudget(
  context: Context,
  connections: Connections,
  { namespace, name }: Key,
): Promise<Outcome> {
  const { kube } = context;
  const began = Date.now();
  const cluster = await kube.get(OsdCluster, namespace, name);
  if (!cluster) return 'done';
  const evictions = await observeEvictions(kube, namespace, name);
  const [{ settings }, { deployments, hosts }, record, flags, rookState] = await Promise.all([
    loadSettings(kube, cluster),
    observeWorkloads(kube, namespace, name),
    readDisruptions(kube, namespace, name),
    readFlags(kube, namespace, name),
    kube.get(ConfigMap, namespace, rookDrains.name),
  ]);
  const { policy } = settings;
  const { leaving, budget } = evictions;
  const places = [...record.entries.values()];
  const guarding = policy.disruptionBudget && deployments.length > 0;
  const observedGeneration = cluster.metadata.generation;

  try {
    const { ceph } = await connections.to(cluster);
    const cordoned = hosts.filter((host) => host.cordoned).map((host) => host.name);
    const { maintenance = [] } = cluster.spec;
    const [{ pgStates, hasManager }, map, crush] = await Promise.all([
      ceph.status(),
      ceph.osdMap(),
      cordoned.length + maintenance.length > 0 ? ceph.crush() : undefined,
    ]);
    const osds = ownOsds(deployments, evictions.pods, map);
    const facts: BudgetFacts = {
      now: Date.now(),
      map,
      osds,
      leaving,
      places,
      cordoned,
      maintenance,
      whole: hasManager && pgStates.every(({ state_name }) => hasEveryCopy(state_name)),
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
    const open = closedBecause(facts) === undefined;
    const wanted = guarding ? { open, exempt: exempt(facts), places } : undefined;
    const rewritten = await putBudget(kube, cluster, budget, wanted);
    const noout = planNoout([...flags.entries.values()], places, map, facts.now);
    const flagged = await applyNoout(ceph, flags, noout).finally(async () => {
      if (noout.set.length > 0 && isLate(began))
        await clearForgotten(ceph, () => readFlags(kube, namespace, name), noout.set);
    });
    if (flagged) return again;
    // What follows relies on the budget having been like this before the evictions were read.
    if (rewritten) return again;

    const question = { ceph, map, places, leaving, stopAnyway: policy.stopAnyway };
    const { changes, objections } = await decidePlaces(facts, policy.nooutSeconds, (ids) => objectionTo(ids, question));
    if (Object.keys(changes).length > 0) return await record.write(changes).then(() => again);
    await reportBudget(
      context,
      cluster,
      osds.length > 0 ? { observedGeneration, ...budgetStatus(facts, objections) } : undefined,
    );
    return places.length + objections.size > 0 ? { againInMs: 1000 } : 'done';
  } catch (error) {
    if (isConflict(error)) throw error;
    // No answer is never permission.
    await putBudget(kube, cluster, budget, guarding ? { open: false, exempt: [], places } : undefined);
    const message = `No drain may begin, because Ceph cannot be asked: ${messageOf(error)}`;
    await reportBudget(context, cluster, guarding ? { observedGeneration, open: false, message } : undefined);
    return { againInMs: 2000 };
  }
}

async function fragilePools(ceph: Ceph, map: OsdMap, own: number[]): Promise<string[]> {
  if (!map.pools.some(isFragile)) return [];
  const poolOf = poolsOf(map);
  const used = (await ceph.pgs()).pg_stats.filter(({ acting }) => acting.some((osd) => own.includes(osd)));
  return [...new Set(used.flatMap(({ pgid }) => poolOf(pgid) ?? []))]
    .filter(isFragile)
    .map(({ pool_name }) => pool_name);
}
