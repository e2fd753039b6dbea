import {
  type CephReport,
  isFinal,
  isForecast,
  type NodeEvacuation,
  type NodeSummary,
  type OsdCluster,
  type OsdNode,
  type OsdOperation,
} from '@spirula/api';
import { kind, type Of } from '@spirula/kube';
import { z } from 'zod';

const replicas = {
  spec: z.object({ replicas: z.number().default(1) }),
  status: z.object({ readyReplicas: z.number().default(0) }).prefault({}),
};
/** The kinds of the workloads that run Spirula's services and NATS. */
export const serviceKinds = [
  kind('apps/v1', 'Deployment', replicas),
  kind('apps/v1', 'StatefulSet', replicas),
] as const;
export const serviceLabels = { 'app.kubernetes.io/part-of': 'spirula' };

/** What `status` and the page both know. Whatever they say needs a person is worked out from this alone. */
export interface Situation {
  now: number;
  cluster: OsdCluster;
  nodes: NodeSummary[];
  /** The whole OsdNodes of at least those nodes on which a disk is to be swapped. */
  swapNodes: OsdNode[];
  operations: OsdOperation[];
  fences: NodeEvacuation[];
  report?: CephReport;
  /** It is empty for a user who may not look into the namespace of the services. */
  services: Of<(typeof serviceKinds)[number]>[];
}

/** One thing that a person has to do. */
export interface Need {
  /** One word that scripts can match. */
  kind:
    | 'Outage'
    | 'CephHealth'
    | 'PullDisk'
    | 'InsertDisk'
    | 'Approval'
    | 'Stalled'
    | 'Failed'
    | 'OsdTrouble'
    | 'Paused';
  title: string;
  message: string;
  next: string;
  osds: number[];
  node?: string;
  operation?: string;
  since?: string;
}

export const runningAmong = (operations: OsdOperation[]): OsdOperation[] =>
  operations.filter(({ spec, status }) => !isFinal(status.phase) && !isForecast(spec));
