import type { OsdCluster, OsdNode, OsdOperation, ServiceCanary } from '@spirula/api';
import type { Claim } from '@spirula/kube';

export interface TrailEntry {
  time: string;
  what: string;
  who?: string;
  message: string;
}

/** All that the page shows. */
export interface ViewModel {
  cluster: OsdCluster;
  nodes: OsdNode[];
  /** The data claims of device sets. */
  claims: Claim[];
  operations: OsdOperation[];
  canaries: ServiceCanary[];
  /** In percent, by the OSD's id. */
  fullness: Map<number, number>;
  /** Newest first. */
  trail: TrailEntry[];
  /** The trail is the whole one from NATS, and not only Kubernetes' Events. */
  audited: boolean;
  /** What cannot be read at the moment. */
  problems: string[];
}
