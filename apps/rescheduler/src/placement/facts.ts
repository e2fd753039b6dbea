import type { WorkloadPlacement } from '@spirula/api';
import type { Entry } from '@spirula/controller/journal';
import type { AnyObject, Node, Pod, Workload } from '../kinds.ts';
import type { Write } from './fields.ts';
import type { Plan } from './plan.ts';

export interface Facts {
  now: number;
  placement: WorkloadPlacement;
  /** The workloads of the placement's namespace. */
  workloads: Workload[];
  /** The pods of the placement's namespace, and the pod of every VM while a virt-handler is being put back. */
  pods: Pod[];
  nodes: Node[];
  /** The objects that the placement's changes apply to, by uid. An object that no longer exists is absent. */
  objects: Map<string, AnyObject>;
  /** The changes that the spec needs, each tried in a dry run. It is present only after `decide` has asked for it. */
  plan?: Plan;
}

export type Note = Entry<WorkloadPlacement['status']>;

export type Step =
  | { kind: 'finalizer'; present: boolean }
  | { kind: 'ask'; for: 'plan' }
  | { kind: 'stop' | 'start'; operator: Workload }
  | { kind: 'write'; writes: Write[] }
  | { kind: 'deletePod'; pod: Pod }
  | RecordStep;

/** Writes the status, and reconciles again: at once, after a delay, or at the next hint. */
export type RecordStep = { kind: 'record'; againInMs: number | 'never' } & Note;
