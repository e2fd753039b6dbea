import type { FoundOsd, OsdOperation, ReconcileStatus } from '@spirula/api';
import type { OsdMap, PgReports } from '@spirula/ceph';
import type { EnterStep } from '@spirula/controller';
import type { Host } from '@spirula/disks';
import type { Claim, Deployment, RookOsd } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';
import type { TrialWait } from '@spirula/preflight';
import type { Move } from '../types.ts';

/** What Kubernetes and Ceph have on the node or device set that a handover names. */
export interface Target {
  map: OsdMap;
  /** The node, or for a device set every node. */
  hosts: Host[];
  /** For an adoption: Rook's OSDs, the claims of the device set, and those of the claims whose LUKS key Rook has. */
  rooks: RookOsd[];
  claims: Claim[];
  claimsWithKeys: string[];
  /** For a release: Spirula's OSDs. */
  deployments: Deployment[];
  /** The namespace's operations. */
  operations: OsdOperation[];
}

export interface AdmissionFacts {
  operation: OsdOperation;
  scope?: Scope;
  /** This and all later facts are absent until `decideAdmission` has asked for them. */
  target?: Target | ReconcileStatus;
  /** By OSD id, why its new pod would not start. */
  startWaits?: Map<number, TrialWait>;
  /** The OSDs that the labels on the node's disks name. */
  found?: FoundOsd[] | ReconcileStatus;
  /** What Rook is busy with, and the states of the PGs. The PGs themselves are read only if some cannot get clean. */
  activity?: { rookBusy?: ReconcileStatus; pgStates: string[]; pgs?: PgReports };
}

export type AdmissionQuestion = { kind: 'ask' } & (
  | { for: 'target' | 'activity' }
  | { for: 'start'; moves: Move[] }
  | { for: 'disks'; node: string; hostname: string }
);

export type AdmissionStep =
  | AdmissionQuestion
  | EnterStep
  /** Creates the objects that the new pods need, and then adds the operation's finalizer. */
  | { kind: 'prepare' }
  | { kind: 'wait'; reconcileStatus: ReconcileStatus };
