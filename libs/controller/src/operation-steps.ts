import {
  type OsdOperationStatus,
  type Phase,
  type ReconcileStatus,
  reconciling,
  type Refusal,
  stalled,
} from '@spirula/api';
import type { EnterStep } from './operation-status.ts';

// The rules of every kind of OsdOperation return these steps.

export interface WaitStep {
  kind: 'wait';
  reconcileStatus: ReconcileStatus;
  retryMs: number;
  fields?: OsdOperationStatus;
}

export interface RecordStep {
  kind: 'record';
  fields: OsdOperationStatus;
}

export const record = (fields: OsdOperationStatus): RecordStep => ({ kind: 'record', fields });

export const waitFor = (reconcileStatus: ReconcileStatus, retryMs = 5000): WaitStep => ({
  kind: 'wait',
  reconcileStatus,
  retryMs,
});

/** Returns a wait that ends by itself. A hint ends most waits at once, and the timer covers a hint that was lost. */
export function wait(reason: string, message: string, next: string, retryMs = 10_000): WaitStep {
  return { kind: 'wait', reconcileStatus: reconciling(reason, message, next), retryMs };
}

/** Returns a wait that needs a person. */
export function stall(reason: string, message: string, next: string, retryMs = 30_000): WaitStep {
  return { kind: 'wait', reconcileStatus: stalled(reason, message, next), retryMs };
}

export function enter(phase: Phase, message: string, fields?: OsdOperationStatus): EnterStep {
  return { kind: 'enter', phase, message, fields };
}

export function refuse({ reason, message }: Refusal, fields?: OsdOperationStatus): EnterStep {
  return { ...enter('Refused', message, fields), reason };
}
