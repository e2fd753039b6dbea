import { WorkloadPlacement } from '@spirula/api';
import { noCluster } from '@spirula/bus';
import { type Context, reconciler } from '@spirula/controller';
import { publish, record } from '@spirula/controller/journal';
import { type Kube, retryOnConflict } from '@spirula/kube';
import { deciders } from '../deciders.ts';
import { act } from './act.ts';
import type { Facts, Step } from './facts.ts';
import { listWorkloads, observe, survey } from './observe.ts';
import { startOperator, stoppedBy } from './operators.ts';
import { checkedPlan } from './patching.ts';

/** Gives the operators that a placement has scaled to zero their replicas back. */
function startOperators(kube: Kube, { namespace, name }: { namespace: string; name: string }): Promise<void> {
  return retryOnConflict(async () => {
    const { workloads } = await listWorkloads(kube, namespace);
    for (const operator of stoppedBy(name, workloads)) await startOperator(kube, operator);
  });
}

/** Moves the workloads that a WorkloadPlacement names, through their owners. */
export const reconcilePlacement = reconciler<{
  context: Context;
  subject: WorkloadPlacement;
  observation: { facts: Facts };
  step: Step;
}>({
  async load({ kube }, key) {
    const placement = await kube.get(WorkloadPlacement, key.namespace, key.name);
    // The placement's finalizer may have been removed by hand while an operator was still stopped.
    if (!placement) await startOperators(kube, key);
    return placement;
  },
  publish: (context, placement) =>
    publish(context, WorkloadPlacement, placement, { subject: 'placement', cluster: noCluster }),
  observe: async ({ kube }, placement) => ({ facts: await observe(kube, placement) }),
  decide: deciders.placement,
  answer: async ({ kube }, { facts }) => ({
    plan: await checkedPlan(kube, await survey(kube, facts)),
    now: Date.now(),
  }),
  requestBehind: (placement, { kind }) => (kind === 'record' ? undefined : [WorkloadPlacement, placement]),
  act: ({ kube }, { facts }, step) => act(kube, facts, step),
  async report({ kube }, placement, reconcileStatus) {
    // No operator may stay stopped while its placement keeps failing.
    await startOperators(kube, placement.metadata);
    const { phase, observedGeneration } = placement.status;
    const ended =
      (phase === 'RolledBack' || phase === 'Previewed') && observedGeneration === placement.metadata.generation;
    if (!ended) await record(kube, WorkloadPlacement, placement, { reconcileStatus });
  },
});
