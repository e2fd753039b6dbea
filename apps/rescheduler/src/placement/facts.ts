import type { WorkloadPlacement } from '@spirula/api';
import type { Entry } from '@spirula/service/journal';
import type { AnyObject, Node, Pod, Workload } from '../kinds.ts';
import type { Write } from './fields.ts';

export interface Facts {
  now: number;
  placement: WorkloadPlacement;
  /** Those of its namespace. */
  workloads: Workload[];
  /** Those of its namespace, and every VM's while a virt-handler is being put back. */
  pods: Pod[];
  nodes: Node[];
  /** What its changes are about, by uid, as far as that still exists. */
  objects: Map<string, AnyObject>;
}

export type Note = Entry<WorkloadPlacement['status']>;

export type Step =
  | { kind: 'finalizer'; present: boolean }
  | { kind: 'plan' }
  | { kind: 'stop' | 'start'; operator: Workload }
  | { kind: 'write'; writes: Write[] }
  | { kind: 'deletePod'; pod: Pod }
  /** Writes status, and looks again: at once, after a while, or at the next hint. */
  | ({ kind: 'record'; againInMs: number | 'never' } & Note);
