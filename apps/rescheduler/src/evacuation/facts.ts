import { group, type NodeEvacuation, type OsdOperation } from '@spirula/api';
import type { Blocklist } from '@spirula/ceph';
import type { Entry } from '@spirula/controller/journal';
import type { RecordedClient } from '../clients/records.ts';
import { type Attachment, type Lease, type Node, type Pod, readinessOf } from '../kinds.ts';
import type { Tenant } from './tenants.ts';

export const fenceTaint = { key: `${group}/fenced`, effect: 'NoSchedule' };
export const outOfServiceTaint = {
  key: 'node.kubernetes.io/out-of-service',
  value: 'nodeshutdown',
  effect: 'NoExecute',
};

export interface Facts {
  now: number;
  evacuation: NodeEvacuation;
  /** The cluster's other evacuations. */
  others: NodeEvacuation[];
  nodes: Node[];
  node?: Node;
  lease?: Lease;
  blocklist: Blocklist;
  /** The recorded RBD clients of every node. */
  recordedClients: RecordedClient[];
  /** The address from which Ceph sees this worker. It is read only before the fence is chosen. */
  ownAddress?: string;
  /** The OSDs that may not have the fence yet. Ceph is asked only while the evacuation waits for it to reach them. */
  behind?: number[];
  /** The node's pods that have persistent storage. They are read only in the phases in which pods may be moved. */
  tenants: Tenant[];
  /** The node's VolumeAttachments. */
  attachments: Attachment[];
  /** The uuids of the OSDs on the node's own disks. */
  osds: string[];
  proposal?: OsdOperation;
}

export type Step =
  | { kind: 'finalizer'; present: boolean }
  | { kind: 'taint'; node: Node; taints: Node['spec']['taints'] }
  | { kind: 'block' | 'unblock'; entries: string[] }
  | { kind: 'unconfirm' }
  | { kind: 'evict'; pods: Pod[] }
  | { kind: 'detach'; attachments: Attachment[] }
  | { kind: 'propose'; name: string }
  | { kind: 'withdraw'; proposal: OsdOperation }
  | ({ kind: 'record'; againInMs: number | 'never' } & Entry<NodeEvacuation['status']>);

export const isSilent = (node: Node): boolean => readinessOf(node)?.status === 'Unknown';

/** Whether the node reports to Kubernetes. The Lease counts too, since a kubelet renews it before its Node is Ready. */
export function reportsIn({ node, lease, now }: Pick<Facts, 'node' | 'lease' | 'now'>): boolean {
  if (!node) return false;
  const renewed = Date.parse(lease?.spec.renewTime ?? '');
  return !isSilent(node) || Math.abs(now - renewed) < (lease?.spec.leaseDurationSeconds ?? 0) * 1000;
}

export const hasTaint = (node: Node | undefined, key: string): boolean =>
  node?.spec.taints.some((taint) => taint.key === key) ?? false;

/**
 * Whether the node is confirmed to be off or detached: by a person, by whoever else set the out-of-service taint, or by
 * the cloud's controller.
 */
export function isConfirmed({ spec, status }: NodeEvacuation, node: Node | undefined): boolean {
  return (
    spec.confirmed !== undefined ||
    (!status.returned && (status.outOfService === true || hasTaint(node, outOfServiceTaint.key))) ||
    hasTaint(node, 'node.cloudprovider.kubernetes.io/shutdown')
  );
}

export function hasRebooted({ evacuation, node }: Pick<Facts, 'evacuation' | 'node'>): boolean {
  const boot = node?.status.nodeInfo.bootID ?? '';
  return boot !== '' && boot !== evacuation.status.bootId;
}
