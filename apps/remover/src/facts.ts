import type {
  Attempt,
  Disposition,
  Forecast,
  OsdCluster,
  OsdNode,
  OsdOperation,
  OsdRecord,
  Refusal,
  ReconcileStatus,
  TargetOsd,
} from '@spirula/api';
import {
  type BriefPg,
  type CephOsd,
  type Crush,
  type DestroyAnswer,
  type OsdMap,
  type PgReports,
  type Placement,
  type Usage,
} from '@spirula/ceph';
import { type Host } from '@spirula/disks';
import type { DisruptionReservation } from '@spirula/disruptions';
import type { JobRun } from '@spirula/kube';
import type { Settings } from '@spirula/storage-spec';
import type { AdmittedOperation } from './admission/admitted-operations.ts';

/** The operation that the `held-by` annotation of an OSD's Deployment names. */
export interface Holder {
  name: string;
  running: boolean;
  /** The ids of all its OSDs, if it is a replacement that waits for a new disk for any of them. */
  readyForSwap?: number[];
}

export interface Workload {
  record: OsdRecord;
  replicas: number;
  holder?: Holder;
  fate?: Disposition;
  readyForSwap: boolean;
  /** The number of the Deployment's pods in any phase, including any that its controller may still create. */
  pods: number;
  podNode?: string;
  podTrouble?: string;
}

/** The state of the PVCs that have the names of an OSD's claims. They may belong to a newer OSD by now. */
export interface ClaimFacts {
  /** The uuid of the OSD that the data claim records. It is undefined if a removal has kept the claim. */
  uuid?: string;
  leaving: boolean;
  attempt?: Attempt;
}

/** What Kubernetes has under one OSD id. */
export interface OsdFacts {
  id: number;
  workload?: Workload;
  node?: OsdNode;
  /** Whether Rook also has a Deployment for this OSD. This is checked only before the operation begins. */
  runByRook?: boolean;
  /** Whether the OSD's Node has been deleted. Only a removal goes on without it. */
  nodeGone: boolean;
  /** The OSD's Node. It is read only for a removal or a rebuild. */
  host?: Host;
  claims?: ClaimFacts;
  /** Whether the OSD's crypt-close Job, or a pod of that Job, exists. This is checked only during a cancel. */
  closing: boolean;
  wipeJob: JobRun;
}

/** What Ceph has answered. Everything but the OSD map is fetched only when it may be needed. */
export interface CephFacts {
  map: OsdMap;
  crush?: Crush;
  /** The reports of the PGs on the operation's OSDs, and of those that are inactive, damaged or short of a copy. */
  pgs?: PgReports;
  /** What `ceph osd safe-to-destroy` says of the OSDs that the operation has yet to destroy. */
  safeToDestroy?: DestroyAnswer;
  /**
   * Those of `status.heldPgs` that have not reported, since the OSDs went out, that they have left them. Ceph is asked
   * only once no PG's report names the OSDs, and before the reports in `pgs` are read.
   */
  notYetOff?: string[];
  /** Whether Ceph's balancer is on. It is read only while Ceph refuses the destroy. */
  isBalancerOn?: boolean;
  /**
   * Whether the OSDs that the operation has reserved may be stopped. The answer covers every OSD that has a disruption
   * reservation.
   */
  okToStop?: boolean;
  blocker?: ReconcileStatus;
  /** The total and used bytes of each OSD. They are read only for a copy. */
  usage?: Map<number, Usage>;
  /** The size of each OSD's data device in bytes, by OSD id. */
  sizes?: Map<number, number>;
}

/** The OSDs that an operation's `spec.target` resolves to. */
export interface ResolvedTarget {
  ids: number[];
  /** If the target is a device, the id of that device and the ids of all the devices that lie on it. */
  disks?: string[];
  /** For each device set, the number of its members beyond its count, which may therefore be removed. */
  spare?: Map<string, number>;
  /**
   * For a proposed removal of a dropped node, whether the spec still drops the node, and the paths in the spec of any
   * node names that no Node has.
   */
  dropped?: { still: boolean; strangers: string[] };
}

export interface ForecastResult {
  forecast: Forecast;
  clean: boolean;
  /** The PGs that the reports and the upmaps put on the operation's OSDs. */
  heldPgs?: string[];
}

export interface Facts {
  now: number;
  operation: OsdOperation;
  cluster?: OsdCluster;
  settings: Settings;
  /** The target is resolved only until the operation has recorded its OSDs in `status.osds`. */
  resolvedTarget?: ResolvedTarget | Refusal;
  osds: OsdFacts[];
  /** The other operations that are under way. */
  admissions: AdmittedOperation[];
  /** The names of those that have been deleted, and have yet to let go of their OSDs. */
  deletedOperations?: string[];
  isAdmitted: boolean;
  reservations: DisruptionReservation[];
  ceph: CephFacts | { unreachable: string };
  /** For a copy, the OsdNode that `spec.with` names, if there is one by now. */
  destination?: OsdNode;
  /**
   * Where the PGs belong now and where they did before a change, with the reports of those that the change may move or
   * that are pinned. They are present only after `decide` has asked.
   */
  placements?: { now: Placement; before: Placement; pgs: BriefPg[] };
  /** The PGs that CRUSH gives the operation's OSDs while they are in. They are present only after `decide` has asked. */
  homePgs?: string[];
  /** A forecast costs a run of osdmaptool, so it is present only after `decide` has asked for it. */
  forecastResult?: ForecastResult;
  /** What Ceph has not reported yet, if the forecast was asked for and could not be made. */
  forecastLacks?: string;
}

/** One OSD of a running operation. */
export interface Member extends OsdFacts {
  targetOsd: TargetOsd;
  /** The OSD that Ceph has under this id, which may be another OSD than `targetOsd`. */
  osd?: CephOsd;
  state: 'Live' | 'Destroyed' | 'Gone';
}

/** The facts about an operation that has begun, when its OsdCluster exists and Ceph answers. */
export interface Held extends Facts {
  cluster: OsdCluster;
  members: Member[];
  ceph: CephFacts;
}

export const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);
