import { placementFinalizer, WorkloadPlacement } from '@spirula/api';
import { type Key, noCluster, type Outcome } from '@spirula/bus';
import { isConflict, isRejection, type Kube, retryOnConflict } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { type Context, requireUnchanged, retrying } from '@spirula/service';
import { publish, record, setFinalizer } from '@spirula/service/journal';
import { deciders } from '../deciders.ts';
import { Pod } from '../kinds.ts';
import { afterPlanning, rollBack } from './decide.ts';
import type { Facts, Step } from './facts.ts';
import type { Write } from './fields.ts';
import { listWorkloads, observe, survey } from './observe.ts';
import { startOperator, stopOperator, stoppedBy } from './operators.ts';
import { checkedPlan, patchAll } from './patching.ts';

/** Takes one step of a WorkloadPlacement, and returns when to reconcile it again. */
export async function reconcilePlacement(context: Context, { namespace, name }: Key): Promise<Outcome> {
  const { kube } = context;
  const startOperators = (): Promise<void> =>
    retryOnConflict(async () => {
      const { workloads } = await listWorkloads(kube, namespace);
      for (const operator of stoppedBy(name, workloads)) await startOperator(kube, operator);
    });
  const stored = await kube.get(WorkloadPlacement, namespace, name);
  if (!stored) {
    // The placement's finalizer may have been removed by hand while an operator was still stopped.
    await startOperators();
    return 'done';
  }

  let placement = stored;
  try {
    placement = await publish(context, WorkloadPlacement, stored, { subject: 'placement', cluster: noCluster });
    const facts = await observe(kube, placement);
    return await act(kube, facts, deciders.placement(facts));
  } catch (error) {
    if (isConflict(error)) throw error;
    await startOperators();
    const { phase, observedGeneration } = placement.status;
    const ended =
      (phase === 'RolledBack' || phase === 'Previewed') && observedGeneration === placement.metadata.generation;
    if (!ended) await record(kube, WorkloadPlacement, placement, { reconcileStatus: retrying(error) });
    throw error;
  }
}

async function act(kube: Kube, facts: Facts, step: Step): Promise<Outcome> {
  const { placement } = facts;
  if (step.kind !== 'record') await requireUnchanged(kube, WorkloadPlacement, placement);
  switch (step.kind) {
    case 'record':
      await record(kube, WorkloadPlacement, placement, step);
      if (step.event !== undefined) break;
      return step.againInMs === 'never' ? 'done' : { againInMs: step.againInMs };
    case 'plan':
      return act(kube, facts, afterPlanning(placement, await checkedPlan(kube, await survey(kube, facts)), Date.now()));
    case 'finalizer':
      await setFinalizer(kube, WorkloadPlacement, placement, placementFinalizer, step.present);
      break;
    case 'stop':
      await stopOperator(kube, step.operator, placement.metadata.name);
      break;
    case 'start':
      await startOperator(kube, step.operator);
      break;
    case 'deletePod':
      await kube.remove(Pod, step.pod, 'Background');
      break;
    case 'write':
      return write(kube, facts, step.writes);
  }
  return { againInMs: 0 };
}

async function write(kube: Kube, facts: Facts, writes: Write[]): Promise<Outcome> {
  const { placement, objects } = facts;
  const results = await patchAll(kube, objects, writes, false);
  const failure = results.find(({ error }) => error !== undefined);
  const moving = placement.status.phase === 'Moving';
  if (failure && moving && isRejection(failure.error))
    return act(kube, facts, rollBack(Date.now(), 'Rejected', `The patch was rejected: ${messageOf(failure.error)}.`));
  if (failure) throw failure.error;
  if (!moving) return { againInMs: 250 };
  // The write is recorded at once. An operator may revert it before the next reconcile, which would otherwise take the
  // change for unapplied and write it again.
  const appliedAt = new Date(facts.now).toISOString();
  const changes = placement.status.changes?.map((change) =>
    writes.some(({ field }) => field === change.field) ? { ...change, appliedAt } : change,
  );
  await kube.setStatus(WorkloadPlacement, placement, { changes });
  return { againInMs: 0 };
}
