import type { OsdNode } from '@spirula/api';
import type { OsdMap } from '@spirula/ceph';
import type { Host } from '@spirula/disks';
import type { JobRun } from '@spirula/kube';
import type { OsdFacts } from '../running.ts';
import type { Scope } from '../scope.ts';
import type { VolumeFacts } from './volumes.ts';

export interface NodeFacts {
  now: Date;
  scope: Pick<Scope, 'cluster' | 'settings'>;
  node: OsdNode;
  /** The Kubernetes Node. It is absent if the Node was deleted. */
  host?: Host;
  map: OsdMap;
  osds: OsdFacts[];
  job: JobRun;
  /** The node's PersistentVolumes. They are absent until a `readVolumes` step has asked for them. */
  volumes?: VolumeFacts;
  newUuid(): string;
}
