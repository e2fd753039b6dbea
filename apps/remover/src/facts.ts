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
import type { CephOsd, Crush, OsdMap, PgDump, Placement } from '@spirula/ceph';
import type { DisruptionReservation } from '@spirula/disruptions';
import type { JobRun } from '@spirula/kube';
import type { Settings } from '@spirula/storage-spec';
import type { AdmittedOperation } from './admission/admitted-operations.ts';

export interface Workload {
  record: OsdRecord;
  replicas: number;
  /** The operation named in its hold, and whether that one is still running. */
  holder?: { name: string; running: boolean };
  fate?: Disposition;
  readyForSwap: boolean;
  /** Its pods in any phase, and any that its controller may still create. */
  pods: number;
  podNode?: string;
  podTrouble?: string;
}

/** The claims that have the names of an OSD's. */
export interface ClaimFacts {
  /** The OSD that the data claim says it holds, unless a removal has kept it. */
  uuid?: string;
  leaving: boolean;
  attempt?: Attempt;
}

/** What Kubernetes has under one OSD id. */
export interface OsdFacts {
  id: number;
  workload?: Workload;
  node?: OsdNode;
  /** Rook has a Deployment for it too. Asked only before the operation begins. */
  runByRook?: boolean;
  /** Its Node has been deleted. */
  nodeGone: boolean;
  claims?: ClaimFacts;
  /** The crypt-close Job, or a pod of it, exists. */
  closing: boolean;
  wipeJob: JobRun;
}

/** Each part but the map is asked for only when it may be needed. */
export interface CephFacts {
  map: OsdMap;
  crush?: Crush;
  pgs?: PgDump;
  /** Ceph's own safe-to-destroy lists them all. */
  listed?: boolean;
  /** Ceph's answer covers every OSD that has a disruption reservation. */
  okToStop?: boolean;
  blocker?: ReconcileStatus;
  balancing?: boolean;
  /** Of data devices, by id. */
  sizes?: Map<number, number>;
}

/** What a request's target stands for. */
export interface ResolvedTarget {
  ids: number[];
  /** For a device: its id, and those of all that lies on it. */
  disks?: string[];
  /** For each device set, how many of its members may go. */
  spare?: Map<string, number>;
  /** For a proposal: whether the node is still dropped, and any name in the spec that no Node has. */
  dropped?: { still: boolean; strangers: string[] };
}

export interface ForecastResult {
  forecast: Forecast;
  /** Where PGs lie once this operation, and those under way, have drained. */
  goal: Placement;
  clean: boolean;
}

export interface Facts {
  now: number;
  operation: OsdOperation;
  cluster?: OsdCluster;
  settings: Settings;
  /** It is observed only until the operation has recorded its OSDs. */
  resolvedTarget?: ResolvedTarget | Refusal;
  osds: OsdFacts[];
  /** Of the other operations that are under way. */
  admissions: AdmittedOperation[];
  isAdmitted: boolean;
  reservations: DisruptionReservation[];
  ceph: CephFacts | { unreachable: string };
  /** It costs a run of osdmaptool, so it is there only after `decide` has asked for it. */
  forecastResult?: ForecastResult;
}

/** One OSD of a running operation. */
export interface Member extends OsdFacts {
  targetOsd: TargetOsd;
  /** What Ceph has under its id, which may be another OSD. */
  osd?: CephOsd;
  state: 'Live' | 'Destroyed' | 'Gone';
}

/** The facts about an operation that holds its OSDs, with Ceph answering. */
export interface Held extends Facts {
  cluster: OsdCluster;
  members: Member[];
  ceph: CephFacts;
}

export const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);
export const fateFor = ({ fate }: TargetOsd): Disposition => fate ?? 'SwapData';
