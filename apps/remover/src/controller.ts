import { isFinal, OsdOperation, serviceFor } from '@spirula/api';
import type { Connections } from '@spirula/ceph-access';
import { type Context, reconciler, setReconcileStatus } from '@spirula/controller';
import { act } from './act/act.ts';
import { deciders } from './deciders.ts';
import { answer, type Observation, observe } from './observe/observe.ts';
import { cannotBeUndone, guardsItself, type Step } from './steps.ts';

/** The waits that last for hours or days, in which every PG that moves brings a hint. */
const longWaits = [
  'Recovering',
  'Pacing',
  'NoProgress',
  'OtherPgsNotClean',
  'PgStuck',
  'TooFewCopies',
  'OutsideWindow',
  'Paused',
  'WaitingForDisk',
  'AwaitingApproval',
  'WaitingForTurn',
];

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
  observe: ({ kube, connections }, operation, age) => observe(kube, connections, operation, age),
  glance: {
    isDue: ({ status }) => longWaits.includes(status.waiting?.reason ?? ''),
    onlyWaits: ({ kind }) => kind === 'wait',
  },
  decide: deciders.teardown,
  answer: ({ kube }, observation, question) => answer(kube, observation, question),
  cannotBeUndone,
  requestBehind: (operation, step) => (guardsItself(step) ? undefined : [OsdOperation, operation]),
  act,
  async report({ kube }, operation, reconcileStatus) {
    // An operation that has ended keeps its final status message.
    if (!isFinal(operation.status.phase)) await setReconcileStatus(kube, operation, reconcileStatus);
  },
});
