import {
  type OsdOperation,
  type OsdOperationStatus,
  type Phase,
  reconciling,
  type Refusal,
  stalled,
  type ReconcileStatus,
  type TargetOsd,
  type WipeTask,
} from '@spirula/api';
import type { EnterStep } from '@spirula/controller';
import type { AdmittedOperation } from './admission/admitted-operations.ts';

export type Step =
  | EnterStep
  | WaitStep
  | { kind: 'ask'; forecastOf: number[] }
  | AdmitStep
  | { kind: 'record'; fields: OsdOperationStatus }
  | { kind: 'done' | 'dropFinalizer' | 'dropAdmission' }
  | { kind: 'supersede'; operation: string }
  | { kind: 'reserve' | 'releaseReservations'; ids: number[] }
  | KubeStep
  | CephStep;

export type Action = Exclude<Step, { kind: 'ask' }>;

/** A step that changes the Kubernetes objects of one OSD, or of each of several OSDs. */
export type KubeStep =
  | { kind: 'hold' | 'offerForSwap' | 'release'; ids: number[] }
  | { kind: 'scale'; ids: number[]; replicas: number }
  | { kind: 'createWipeJob'; id: number; task: WipeTask }
  | {
      kind: 'deleteWipeJob' | 'retire' | 'saveKey' | 'dropKey' | 'deleteDeployment' | 'deleteClaims' | 'keepClaims';
      id: number;
    };

/** The status field that records a cluster-wide setting which an operation has changed. */
export type ClusterFlag = 'holdsBackfill' | 'holdsBalancer';

/** A pg-upmap entry. With `dropRedirects`, the PG's pg-upmap-items entry is removed too. */
export interface PgUpmap {
  pgid: string;
  osds: number[];
  dropRedirects: boolean;
}

export type CephStep =
  | { kind: 'mark'; ids: number[]; state: 'in' | 'out' | 'down' }
  | { kind: 'weigh'; weights: { id: number; weight: number }[] }
  | { kind: 'destroy' | 'purge'; id: number; force: boolean }
  | { kind: 'setPgUpmaps'; pgUpmaps: PgUpmap[] }
  | { kind: 'removePgUpmaps'; pgids: string[] }
  | { kind: 'setClusterFlag'; clusterFlag: ClusterFlag; on: boolean }
  | { kind: 'removeHost'; host: string };

/**
 * Admits an operation, holds its OSDs and marks them out in one step, because observing again between these would
 * double the time from a request to its `ceph osd out`.
 */
export interface AdmitStep {
  kind: 'admit';
  admission: AdmittedOperation;
  entry: EnterStep;
  /**
   * The OSDs to mark out once `entry` is recorded. If the process dies first, the next reconcile takes the same steps.
   */
  out: number[];
}

export interface WaitStep {
  kind: 'wait';
  reconcileStatus: ReconcileStatus;
  retryMs: number;
  fields?: OsdOperationStatus;
}

export const cannotBeUndone = ({ kind }: Step): boolean =>
  ['destroy', 'purge', 'createWipeJob', 'dropKey', 'deleteClaims'].includes(kind);

/**
 * Whether a step begins with a compare-and-set on the operation or changes nothing, so that the operation need not be
 * read again before the step.
 */
export const guardsItself = ({ kind }: Step): boolean =>
  ['wait', 'done', 'enter', 'record', 'admit', 'setPgUpmaps', 'dropFinalizer'].includes(kind);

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

/** Asks for the forecast of a drain of these OSDs, or waits if it has been asked for and could not be made. */
export function askForForecast({ forecastLacks }: { forecastLacks?: string }, ids: number[]): Step {
  if (forecastLacks === undefined) return { kind: 'ask', forecastOf: ids };
  return wait('NoStatistics', forecastLacks, 'The forecast is made once it has.', 1000);
}

export const unreachable = (cause: string): WaitStep =>
  stall('CephUnreachable', cause, 'Nothing is done until Ceph answers. It is asked again every few seconds.', 3000);

/** Returns the status fields that apply `change` to the OSDs with these ids, and leave the other OSDs as they are. */
export function amend({ status }: OsdOperation, ids: number[], change: Partial<TargetOsd>): OsdOperationStatus {
  return {
    osds: status.osds?.map((targetOsd) => (ids.includes(targetOsd.id) ? { ...targetOsd, ...change } : targetOsd)),
  };
}

/** Picks one of several OSDs' steps: the first that is not a wait, or else the wait that most needs a person. */
export function foremost(steps: (Step | undefined)[]): Step | undefined {
  const rank = (step: Step): number => (step.kind !== 'wait' ? 0 : step.reconcileStatus.state === 'Stalled' ? 1 : 2);
  return steps.filter((step) => step !== undefined).toSorted((a, b) => rank(a) - rank(b))[0];
}
