import type { OsdNode, ServiceCanary } from '@spirula/api';
import type { Claim } from '@spirula/kube';
import type { Situation } from '../needs/situation.ts';
import type { RookOsdView } from '../rook-osds.ts';

export interface TrailEntry {
  /** It is unique, so that the row stays the same element while others are added above it. */
  id: string;
  time: string;
  /** What a person did, what happened, or a single decision or act. */
  level: 'change' | 'news' | 'detail';
  what: string;
  who?: string;
  operation?: string;
  message: string;
}

/** All the data that the page shows. */
export interface ViewModel extends Situation {
  nodes: OsdNode[];
  /** The data claims of device sets. */
  claims: Claim[];
  rooks: RookOsdView[];
  canaries: ServiceCanary[];
  /** The bytes that each operation has had left to move since the page's server began, by the operation's uid. */
  history: Map<string, { at: number; bytesLeft: number }[]>;
  /** The entries of the audit trail, with the newest first. */
  trail: TrailEntry[];
  /** Why `trail` has only Kubernetes' Events, and is not the audit trail from NATS. */
  withoutNats?: string;
  /** The messages about data that cannot be read at the moment. */
  problems: string[];
}
