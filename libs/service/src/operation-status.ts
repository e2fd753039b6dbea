import {
  isFinal,
  isForecast,
  osdIdsOf,
  OsdOperation,
  type OsdOperationStatus,
  type Phase,
  type Standing,
  statusFor,
} from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { announceSurely } from './announce.ts';
import type { Context } from './service.ts';

export interface EnterStep {
  kind: 'enter';
  phase: Phase;
  message: string;
  reason?: string;
  fields?: OsdOperationStatus;
}

/** An operation that goes back and forth must not grow without end. Its last step is always kept. */
const maxSteps = 200;

/** A compare-and-set: it fails if the operation changed, by a cancel for one, since it was read. */
export function setStanding(
  kube: Kube,
  operation: OsdOperation,
  standing: Standing,
  fields: OsdOperationStatus = {},
): Promise<OsdOperation> {
  const { metadata, status } = operation;
  const common = statusFor(standing, status, metadata.generation, new Date());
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
  return setStanding(kube, operation, { state, reason, message }, { ...fields, phase, steps: [...steps, ...added] });
}

/** Steps are recorded in status first, and published from there until the bus has them all. */
export async function publishSteps(context: Context, operation: OsdOperation): Promise<OsdOperation> {
  const { metadata, spec, status } = operation;
  const { steps = [], published = 0 } = status;
  const [subject] = status.osds ?? status.moves ?? [];
  // A forecast does nothing, and a reader must not take its end for that of a replacement.
  if (published >= steps.length || isForecast(spec)) return operation;
  const [osd, second] = osdIdsOf(operation);
  for (const [index, { phase, at, message }] of steps.entries().drop(published)) {
    await announceSurely(context, {
      on: [OsdOperation, operation],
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
    });
  }
  return context.kube.setStatus(OsdOperation, operation, { published: steps.length });
}
