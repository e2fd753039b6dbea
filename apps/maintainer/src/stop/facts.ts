import type { KeptOsd, OsdCluster, OsdNode, OsdOperation, OsdRecord, ReconcileStatus } from '@spirula/api';
import type { CephOsd, Crush, OsdMap } from '@spirula/ceph';
import type { Host, NodeVolumes } from '@spirula/disks';
import type { DisruptionReservation } from '@spirula/disruptions';
import type { JobRun } from '@spirula/kube';
import type { Settings } from '@spirula/storage-spec';
import type { StatusStep } from '../operation.ts';

export interface Workload {
  record: OsdRecord;
  replicas: number;
  /** The operation that the Deployment's `held-by` annotation names, unless that is another one which has ended. */
  heldBy?: string;
  /** The number of the Deployment's pods in any phase, including any that its controller may still create. */
  pods: number;
  podNode?: string;
  podTrouble?: string;
}

export interface StopFacts {
  now: number;
  operation: OsdOperation;
  cluster?: OsdCluster;
  settings: Settings;
  workload?: Workload;
  /** The OSD that Ceph has with the Deployment's uuid. */
  osd?: CephOsd;
  map?: OsdMap;
  /** All of the cluster's disruption reservations. */
  reservations: DisruptionReservation[];
  job: JobRun;
  /** Whether the OSD's pod has the agent of this release. */
  hasPresentAgent?: boolean;
  /** The pod of a shell, once commands can be run in it. */
  readyPod?: string;
  /** What a Reconfigure compares with the spec. It is read only for that action. */
  layout?: { node?: OsdNode; host?: Host; volumes?: NodeVolumes; crush: Crush; deviceBytes?: number };
  /** Why the OSD's next pod would not start, if there is a reason. It is absent until asked for. */
  start?: { blocker?: ReconcileStatus };
  /** Why the OSD must not stop now, and whether noout and the budget are in place. It is absent until asked for. */
  stop?: { blocker?: ReconcileStatus; unguarded?: ReconcileStatus };
  /** Whether the OSD's PGs have taken it back. It is absent until asked for. */
  hasRejoined?: boolean;
}

export type StopStep =
  | StatusStep
  | { kind: 'ask'; for: 'start' | 'stop' | 'rejoined' }
  | { kind: 'hold' | 'release' | 'releaseReservation' | 'createJob' | 'deleteJob' }
  | { kind: 'reserve'; nooutSeconds: number }
  | { kind: 'scale'; replicas: number }
  /** With `withAgent`, the pod gets the present agent too, because an older one may not find a new database. */
  | { kind: 'rewrite'; record: OsdRecord; withAgent: boolean }
  | { kind: 'setClass'; deviceClass: string }
  | { kind: 'requestFill'; osd: KeptOsd; weight: number };

export const defaultShellSeconds = 3600;
