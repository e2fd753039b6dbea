import { isFinal, OsdOperation, serviceFor } from '@spirula/api';
import type { Connections } from '@spirula/ceph-access';
import { type Context, reconciler, setReconcileStatus } from '@spirula/controller';
import { act } from './act/act.ts';
import { deciders } from './deciders.ts';
import { answer, type Observation, observe } from './observe/observe.ts';
import { cannotBeUndone, guardsItself, type Step } from './steps.ts';

/** Runs an operation that replaces or removes OSDs. */
export const reconcileTeardown = reconciler<{
  context: Context & { connections: Connections };
  subject: OsdOperation;
  observation: Observation;
  step: Step;
}>({
  async load({ kube }, { namespace, name }) {
    const operation = await kube.get(OsdOperation, namespace, name);
    return operation && serviceFor(operation.spec) === 'remover' ? operation : undefined;
  },
  observe: ({ kube, connections }, operation) => observe(kube, connections, operation),
  decide: deciders.teardown,
  answer: (_, observation, question) => answer(observation, question),
  cannotBeUndone,
  requestBehind: (operation, step) => (guardsItself(step) ? undefined : [OsdOperation, operation]),
  act,
  async report({ kube }, operation, reconcileStatus) {
    // An operation that has ended keeps its final status message.
    if (!isFinal(operation.status.phase)) await setReconcileStatus(kube, operation, reconcileStatus);
  },
});
