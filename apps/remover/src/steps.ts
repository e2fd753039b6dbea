import { type OsdOperation, type OsdOperationStatus, type TargetOsd, type WipeTask } from '@spirula/api';
import type { Change } from '@spirula/ceph';
import { type EnterStep, type RecordStep, stall, wait, type WaitStep } from '@spirula/controller';
import type { BackfillFlagStep, UpmapStep } from '@spirula/movement';
import type { AdmittedOperation } from './admission/admitted-operations.ts';

export type Step =
  | EnterStep
  | WaitStep
  | Question
  | AdmitStep
  | RecordStep
  | FillRequest
  | { kind: 'done' | 'dropFinalizer' | 'dropAdmission' }
  | { kind: 'supersede'; operation: string }
  | { kind: 'reserve' | 'releaseReservations'; ids: number[] }
  | KubeStep
  | CephStep;

/**
 * With `undone`, this asks where the PGs belong now, and where they would belong after that change. With `homeAfter`, it
 * asks which PGs the operation's OSDs would have after that change.
 */
export type Question = { kind: 'ask' } & ({ forecastOf: number[] } | { undone: Change } | { homeAfter: Change });

/** Creates a Fill operation for new OSDs, and then records `fields`, which say that this has been done. */
export interface FillRequest {
  kind: 'requestFill';
  name: string;
  osds: { id: number; uuid: string }[];
  weight?: number;
  fields: OsdOperationStatus;
}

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

export type CephStep =
  | { kind: 'mark'; ids: number[]; state: 'in' | 'out' | 'down' }
  | { kind: 'weigh' | 'reweight'; weights: { id: number; weight: number }[] }
  | { kind: 'destroy' | 'purge'; id: number; force: boolean }
  | UpmapStep
  | { kind: 'dropRedirects'; pgids: string[] }
  | BackfillFlagStep
  | { kind: 'startBalancer' | 'stopBalancer' }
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

export const cannotBeUndone = ({ kind }: Step): boolean =>
  ['destroy', 'purge', 'createWipeJob', 'dropKey', 'deleteClaims'].includes(kind);

/**
 * Whether a step begins with a compare-and-set on the operation or changes nothing, so that the operation need not be
 * read again before the step.
 */
export const guardsItself = ({ kind }: Step): boolean =>
  ['wait', 'done', 'enter', 'record', 'admit', 'setPgUpmaps', 'dropFinalizer'].includes(kind);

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
