import { fenceFinalizer, holdsFence, NodeEvacuation } from '@spirula/api';
import { reconciler } from '@spirula/controller';
import { publish, record, setFinalizer } from '@spirula/controller/journal';
import type { Rescheduler } from '../context.ts';
import { deciders } from '../deciders.ts';
import { act } from './act.ts';
import type { Step } from './facts.ts';
import { type Observation, observe } from './observe.ts';

const hasEnded = (evacuation: NodeEvacuation): boolean =>
  !holdsFence(evacuation) &&
  (evacuation.status.phase !== undefined || evacuation.metadata.deletionTimestamp !== undefined);

/** Fences a dead node, moves its workloads, and lifts the fence again. */
export const reconcileEvacuation = reconciler<{
  context: Rescheduler;
  subject: NodeEvacuation;
  observation: Observation;
  step: Step;
}>({
  load: ({ kube }, { namespace, name }) => kube.get(NodeEvacuation, namespace, name),
  publish(context, evacuation) {
    const { cluster, node } = evacuation.spec;
    return publish(context, NodeEvacuation, evacuation, { subject: 'node', cluster, node });
  },
  finalize: {
    isDue: hasEnded,
    async run({ kube }, evacuation) {
      if (evacuation.metadata.finalizers.includes(fenceFinalizer))
        await setFinalizer(kube, NodeEvacuation, evacuation, fenceFinalizer, false);
    },
  },
  observe,
  decide: deciders.evacuation,
  requestBehind: (evacuation, { kind }) => (kind === 'record' ? undefined : [NodeEvacuation, evacuation]),
  act,
  async report({ kube }, evacuation, reconcileStatus) {
    if (!hasEnded(evacuation)) await record(kube, NodeEvacuation, evacuation, { reconcileStatus });
  },
});
