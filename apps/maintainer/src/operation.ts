import {
  isFinal,
  operationFinalizer,
  OsdOperation,
  type OsdOperationSpec,
  type ReconcileStatus,
  type Refusal,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import {
  enterPhase,
  type EnterStep,
  publishSteps,
  type RecordStep,
  setReconcileStatus,
  stall,
  type WaitStep,
} from '@spirula/controller';
import { loadScope, type Scope, type ScopeContext } from '@spirula/osd-workloads';

// This file has what the controllers of all the maintainer's operations share.

/** An operation. `scope` is absent if its OsdCluster is gone. */
export interface Subject {
  operation: OsdOperation;
  scope?: Scope;
}

/** The steps that change nothing but the operation. `admit` also adds the finalizer that makes a deletion a cancel. */
export type StatusStep = EnterStep | WaitStep | RecordStep | { kind: 'admit'; entry: EnterStep } | { kind: 'done' };

const statusSteps = ['enter', 'wait', 'record', 'admit', 'done'];
export const isStatusStep = (step: { kind: string }): step is StatusStep => statusSteps.includes(step.kind);

export function loaderFor(
  ...actions: OsdOperationSpec['action'][]
): (context: ScopeContext, key: Key) => Promise<Subject | undefined> {
  return async (context, { namespace, name }) => {
    const operation = await context.kube.get(OsdOperation, namespace, name);
    if (!operation || !actions.includes(operation.spec.action)) return undefined;
    return { operation, scope: await loadScope(context, namespace, operation.spec.cluster) };
  };
}

export const unknownCluster = ({ metadata, spec }: OsdOperation): Refusal => ({
  reason: 'UnknownCluster',
  message: `There is no OsdCluster ${spec.cluster} in ${metadata.namespace}.`,
});

export const awaitCluster = (operation: OsdOperation): WaitStep =>
  stall(
    'UnknownCluster',
    unknownCluster(operation).message,
    `Apply it again. If Ceph is gone for good, remove this operation's finalizer ${operationFinalizer}.`,
  );

export async function report(
  { kube }: ScopeContext,
  { operation }: Subject,
  reconcileStatus: ReconcileStatus,
): Promise<void> {
  // An operation that has ended keeps its final status message.
  if (!isFinal(operation.status.phase)) await setReconcileStatus(kube, operation, reconcileStatus);
}

export async function actOnStatus(
  context: ScopeContext,
  operation: OsdOperation,
  step: StatusStep,
): Promise<Outcome | undefined> {
  const { kube } = context;
  const { finalizers } = operation.metadata;
  const others = finalizers.filter((finalizer) => finalizer !== operationFinalizer);
  switch (step.kind) {
    case 'wait': {
      const hasEnded = isFinal(operation.status.phase);
      await publishSteps(
        context,
        hasEnded ? operation : await setReconcileStatus(kube, operation, step.reconcileStatus, step.fields),
      );
      return { againInMs: step.retryMs };
    }
    case 'enter':
      await enterPhase(kube, operation, step);
      return undefined;
    case 'record':
      await kube.setStatus(OsdOperation, operation, step.fields);
      return undefined;
    case 'admit': {
      const metadata = { finalizers: [...others, operationFinalizer] };
      await enterPhase(kube, await kube.patch(OsdOperation, operation, { metadata }), step.entry);
      return undefined;
    }
    case 'done': {
      const published = await publishSteps(context, operation);
      if (others.length < finalizers.length)
        await kube.patch(OsdOperation, published, { metadata: { finalizers: others } });
      return 'done';
    }
  }
}
