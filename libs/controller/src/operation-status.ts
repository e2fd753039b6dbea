import {
  isFinal,
  isForecast,
  osdIdsOf,
  OsdOperation,
  type OsdOperationStatus,
  type Phase,
  type ReconcileStatus,
  statusFor,
} from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { flushOutbox } from './outbox.ts';
import { newId, rootSpanOf, traceOf } from './pass.ts';
import type { Context } from './service.ts';

export interface EnterStep {
  kind: 'enter';
  phase: Phase;
  message: string;
  reason?: string;
  fields?: OsdOperationStatus;
}

/**
 * The limit on `status.steps`, so that an operation that goes back and forth does not grow without end. The step into a
 * final phase is always added.
 */
const maxSteps = 200;

/**
 * Writes an operation's status by compare-and-set. The write fails if the operation has changed since it was read, for
 * example by being cancelled.
 */
export function setReconcileStatus(
  kube: Kube,
  operation: OsdOperation,
  reconcileStatus: ReconcileStatus,
  fields: OsdOperationStatus = {},
): Promise<OsdOperation> {
  const { metadata, status } = operation;
  const common = statusFor(reconcileStatus, status, metadata.generation, new Date());
  return kube.setStatus(OsdOperation, operation, {
    phase: status.phase ?? 'Pending',
    progress: undefined,
    ...common,
    ...fields,
  });
}

export function enterPhase(kube: Kube, operation: OsdOperation, step: EnterStep): Promise<OsdOperation> {
  const { phase, message, reason = phase, fields } = step;
  const { steps = [] } = operation.status;
  const state = !isFinal(phase) ? 'Reconciling' : ['Completed', 'Cancelled'].includes(phase) ? 'Ready' : 'Stalled';
  const added = steps.length < maxSteps || isFinal(phase) ? [{ phase, at: new Date().toISOString(), message }] : [];
  return setReconcileStatus(
    kube,
    operation,
    { state, reason, message },
    { ...fields, phase, steps: [...steps, ...added] },
  );
}

/**
 * Publishes an operation's steps. They are recorded in status first, and sent from there until the bus has them all.
 */
export async function publishSteps(context: Context, operation: OsdOperation): Promise<OsdOperation> {
  const { metadata, spec, status } = operation;
  const [subject] = status.osds ?? status.moves ?? status.kept ?? [];
  // A forecast's steps are not published. A forecast changes nothing, and a reader must not mistake its completion for
  // that of a replacement.
  if (isForecast(spec)) return operation;
  const [osd, second] = osdIdsOf(operation);
  const noted = await flushOutbox(context, OsdOperation, operation, ({ phase, at, message }, index) => ({
    id: `${metadata.uid}/${index}`,
    time: at,
    subject: 'operation',
    reason: phase,
    warning: phase === 'Refused' || phase === 'Failed',
    message,
    cluster: spec.cluster,
    operation: metadata.name,
    action: spec.action,
    osds: osdIdsOf(operation),
    ...(second === undefined && { osd, uuid: subject?.uuid }),
    node: subject?.node,
  }));
  traceSteps(context, operation);
  return noted;
}

/** Records a span for each phase when the next phase begins, and a span for the whole operation when it ends. */
function traceSteps({ tracer }: Context, operation: OsdOperation): void {
  const { metadata, spec, status } = operation;
  const { steps = [], published = 0 } = status;
  const root = rootSpanOf(operation);
  const common = { traceId: traceOf(operation), attributes: { 'spirula.operation': metadata.name } };
  for (const [index, { phase, at, message }] of steps.entries().drop(published)) {
    const [before, end] = [steps[index - 1], new Date(at)];
    if (before)
      tracer?.record({
        ...common,
        name: before.phase,
        spanId: newId(8),
        parentId: root,
        start: new Date(before.at),
        end,
      });
    if (!isFinal(phase)) continue;
    const error = phase === 'Refused' || phase === 'Failed' ? message : undefined;
    tracer?.record({
      ...common,
      name: spec.action,
      spanId: root,
      start: new Date(metadata.creationTimestamp),
      end,
      error,
    });
  }
}
