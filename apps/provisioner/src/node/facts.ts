import type { FoundOsd, OsdNode, OsdNodeStatus, OsdOperation, OsdRecord, Prepare, ReconcileStatus } from '@spirula/api';
import type { CephOsd, OsdMap } from '@spirula/ceph';
import { type Host, hostnameOf, type VolumeFacts } from '@spirula/disks';
import type { JobRun } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';
import type { Lost } from '../lost-osds.ts';
import type { OsdFacts, OsdStep } from '../running.ts';

export interface NodeFacts {
  now: Date;
  scope: Pick<Scope, 'cluster' | 'settings'>;
  node: OsdNode;
  /** The Kubernetes Node. It is absent if the Node was deleted. */
  host?: Host;
  map: OsdMap;
  osds: OsdFacts[];
  job: JobRun;
  /** The node's PersistentVolumes. They are absent until `decide` has asked for them. */
  volumes?: VolumeFacts;
  /** The OSDs that last ran on this node, and that Kubernetes has no record of. They are absent until asked for. */
  lost?: Lost[];
  /** By its token, what each survey that was asked for has read on the disks, or why it has no result yet. */
  surveys?: Record<string, FoundOsd[] | ReconcileStatus>;
  /** The Job that sets the enclosure's LEDs. It is absent until asked for. */
  locateJob?: JobRun;
  /** The device classes that Ceph has for the OSDs that were asked about, by id. */
  classes?: Map<number, string | undefined>;
  /** The running operations that copy to this node. They are absent until asked for. */
  copies?: OsdOperation[];
  newUuid(): string;
}

export type NodeQuestion = { kind: 'ask' } & (
  | { for: 'volumes'; host: Host }
  | { for: 'lost'; among: CephOsd[] }
  | { for: 'survey'; token: string }
  | { for: 'classes'; ids: number[] }
  | { for: 'locateJob' | 'copies' }
);

export type DeployStep = Extract<OsdStep, { kind: 'deploy' }>;

export type NodeStep =
  | NodeQuestion
  /** The OSDs in `beside` have never run, and are deployed in the same step. */
  | (DeployStep & { beside: DeployStep[] })
  | Exclude<OsdStep, DeployStep>
  | { kind: 'record'; fields: OsdNodeStatus }
  | { kind: 'createJob'; prepare: Prepare }
  | { kind: 'deleteJob' | 'clearReuse' | 'createLocateJob' }
  | { kind: 'recordLocate'; located: OsdNodeStatus['located'] }
  | { kind: 'recover'; fields: OsdNodeStatus; ids: number[] }
  | { kind: 'relabel'; records: OsdRecord[]; token: string }
  | { kind: 'purgeNew'; id: number; uuid: string }
  | { kind: 'settle'; reconcileStatus: ReconcileStatus; fields: OsdNodeStatus; retryMs?: number };

export const hostnameIn = ({ host, node }: Pick<NodeFacts, 'host' | 'node'>): string =>
  host ? hostnameOf(host) : node.spec.node;
