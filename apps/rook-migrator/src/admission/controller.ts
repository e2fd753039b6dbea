import { isFinal, operationFinalizer, OsdOperation } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { enterPhase, reconciler } from '@spirula/controller';
import { putConnection, putNetworkPolicies, viewCeph } from '@spirula/osd-workloads';
import type { Migrator } from '../context.ts';
import { deciders } from '../deciders.ts';
import { type Handover, loadHandover, report } from '../operation.ts';
import type { AdmissionFacts, AdmissionStep } from './facts.ts';
import { answer } from './observe.ts';

/** Admits or refuses a new request to adopt or release OSDs. */
export const reconcileAdmission = reconciler<{
  context: Migrator;
  subject: Handover;
  observation: { facts: AdmissionFacts };
  step: AdmissionStep;
}>({
  load: (context, key) => loadHandover(context, key, ({ status }) => !status.moves && !isFinal(status.phase)),
  observe: async (_, handover) => ({ facts: handover }),
  decide: deciders.admission,
  answer: (context, { facts }, question) => answer(context, facts, question),
  async act(context, { facts }, step) {
    if (step.kind === 'wait') return report(context, facts, step.reconcileStatus);
    if (step.kind === 'prepare') return prepare(context, facts);
    await enterPhase(context.kube, facts.operation, step);
    return undefined;
  },
  report,
});

async function prepare(context: Migrator, { operation, scope }: Handover): Promise<Outcome | undefined> {
  const { kube } = context;
  if (!scope) return undefined;
  const view = await viewCeph(context, scope, [], { anySize: true });
  if ('state' in view) return report(context, { operation }, view);
  await putConnection(kube, scope, view);
  await putNetworkPolicies(kube, scope);
  const finalizers = [...operation.metadata.finalizers, operationFinalizer];
  await kube.patch(OsdOperation, operation, { metadata: { finalizers } });
  return undefined;
}
