import type {
  OsdCluster,
  OsdNode,
  OsdOperation,
  OsdOperationStatus,
  OsdRecord,
  Phase,
  Standing,
  Subject,
} from '@spirula/api';
import type { CephOsd, Drain } from '@spirula/ceph';

export interface Workload {
  record: OsdRecord;
  replicas: number;
  /** The operation named in its hold, and whether that one is still running. */
  holder?: { name: string; running: boolean };
  readyForSwap: boolean;
  /** Its pods in any phase, and any that its controller may still create. */
  pods: number;
  podTrouble?: string;
}

export interface Safety {
  /** Ceph's own safe-to-destroy. */
  listed: boolean;
  drain: Drain;
  /** PGs that exist by the OSD map and have no statistics. */
  unreported: number;
}

export interface CephFacts {
  epoch: number;
  osd?: CephOsd;
  /** Looked up only while the OSD is out. */
  safety?: Safety;
}

export interface Facts {
  now: number;
  operation: OsdOperation;
  cluster?: OsdCluster;
  workload?: Workload;
  node?: OsdNode;
  /** The crypt-close Job, or a pod of it, exists. */
  closing: boolean;
  ceph: CephFacts | { unreachable: string };
}

/** The facts about an operation that holds its OSD, with Ceph answering. */
export interface Held extends Facts {
  subject: Subject;
  workload: Workload;
  ceph: CephFacts;
  osd: CephOsd;
}

export type Step =
  | { kind: 'enter'; phase: Phase; message: string; reason?: string; fields?: OsdOperationStatus }
  | { kind: 'record'; fields: OsdOperationStatus }
  | { kind: 'wait'; standing: Standing; retryMs: number; pgsLeft?: number }
  | { kind: 'mark'; state: 'in' | 'out' | 'down' }
  | { kind: 'scale'; replicas: number }
  | { kind: 'destroy' | 'hold' | 'release' | 'offerForSwap' | 'addFinalizer' | 'dropFinalizer' | 'done' };

export type WaitStep = Extract<Step, { kind: 'wait' }>;

/** Hints end most waits at once. The timer is for a hint that was lost. */
export function wait(reason: string, message: string, next: string, retryMs = 10_000): WaitStep {
  return { kind: 'wait', standing: { state: 'Reconciling', reason, message, next }, retryMs };
}

export function stalled(reason: string, message: string, next: string, retryMs = 30_000): WaitStep {
  return { kind: 'wait', standing: { state: 'Stalled', reason, message, next }, retryMs };
}

export function enter(phase: Phase, message: string, fields?: OsdOperationStatus): Step {
  return { kind: 'enter', phase, message, fields };
}
