import type { OsdCluster, OsdNode, OsdOperation, ServiceCanary } from '@spirula/api';
import type { Claim } from '@spirula/kube';

export interface TrailEntry {
  time: string;
  what: string;
  who?: string;
  message: string;
}

/** All the data that the page shows. */
export interface ViewModel {
  cluster: OsdCluster;
  nodes: OsdNode[];
  /** The data claims of device sets. */
  claims: Claim[];
  operations: OsdOperation[];
  canaries: ServiceCanary[];
  /** How full each OSD is, in percent, keyed by the OSD's id. */
  fullness: Map<number, number>;
  /** The entries of the audit trail, with the newest first. */
  trail: TrailEntry[];
  /** Whether `trail` is the complete audit trail from NATS, and not only Kubernetes' Events. */
  audited: boolean;
  /** The messages about data that cannot be read at the moment. */
  problems: string[];
}
