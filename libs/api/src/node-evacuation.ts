import { z } from 'zod';
import { journalStatus } from './journal.ts';
import { apiVersion, ClusterName, type Kind, Metadata } from './kind.ts';

const fixed = {
  'x-kubernetes-validations': [
    { rule: 'self == oldSelf', message: 'cannot be changed: create another NodeEvacuation' },
  ],
};

export const NodeEvacuationSpec = z.object({
  cluster: ClusterName.meta({ ...fixed, description: 'The OsdCluster, in this namespace, in whose Ceph to fence it.' }),
  node: z
    .string()
    .min(1)
    .max(253)
    .meta({ ...fixed, description: 'The dead node.' }),
  addresses: z
    .array(
      z
        .string()
        .max(45)
        .meta({ 'x-kubernetes-validations': [{ rule: 'isIP(self)', message: 'must be one IP address' }] }),
    )
    .max(16)
    .optional()
    .describe('Addresses of the node that its Node does not list, such as that on a storage network.'),
  confirmed: z
    .enum(['PoweredOff', 'Detached'])
    .optional()
    .describe('Your word that the node is off, or that every volume is detached from it.'),
  restore: z.boolean().optional().describe('Lifts the fence once the node has rebooted. Deleting this does the same.'),
  dryRun: z.boolean().optional().describe('Checks, and says what would be done. Nothing is changed.'),
});
export type NodeEvacuationSpec = z.infer<typeof NodeEvacuationSpec>;

export const Writer = z.object({
  volume: z.string().describe('A PersistentVolume.'),
  client: z.string().describe("The address and nonce by which Ceph knew the node's client of it."),
  kernel: z.boolean().describe("The client is Linux's RBD driver, and not rbd-nbd."),
  pods: z.array(z.string()).describe('The uids of the pods that are known to write through that client.'),
});
export type Writer = z.infer<typeof Writer>;

const Hold = z.object({
  pod: z.string().describe('Its namespace and name.'),
  why: z.string().describe('Why the fence may not stop its writes.'),
});
export type Hold = z.infer<typeof Hold>;

export const NodeEvacuationStatus = z.object({
  ...journalStatus,
  phase: z
    .enum(['Fencing', 'Fenced', 'Restoring', 'Restored', 'Refused', 'Previewed'])
    .optional()
    .describe('Where it is.'),
  bootId: z.string().optional().describe('The boot that is fenced.'),
  addresses: z.array(z.string()).optional().describe("The addresses on Ceph's blocklist."),
  writers: z.array(Writer).optional().describe("The node's RBD clients, which are on the blocklist too."),
  epoch: z.int().optional().describe('An OSD map epoch that has them all.'),
  outOfService: z.boolean().optional().describe('It has set the out-of-service taint, and will take it off.'),
  returned: z
    .boolean()
    .optional()
    .describe('The node has reported in since it got that taint, which therefore no longer confirms that it is off.'),
  moved: z.array(z.string()).optional().describe('The pods that it moved, or would move.'),
  volumes: z.array(z.string()).optional().describe('Their PersistentVolumes, which it detaches from the node.'),
  held: z.array(z.string()).optional().describe('The pods that move only once it is confirmed.'),
  holds: z.array(Hold).optional().describe('The same pods, each with the reason.'),
  proposal: z.string().optional().describe('The OsdOperation that proposes to remove its OSDs.'),
});
export type NodeEvacuationStatus = z.infer<typeof NodeEvacuationStatus>;

const schema = z.object({ metadata: Metadata, spec: NodeEvacuationSpec, status: NodeEvacuationStatus.default({}) });
export type NodeEvacuation = z.infer<typeof schema>;
export const NodeEvacuation: Kind<NodeEvacuation> = {
  apiVersion,
  kind: 'NodeEvacuation',
  plural: 'nodeevacuations',
  schema,
};

/** Returns whether the evacuation has fenced its node, or may have done so. */
export const holdsFence = ({ status }: NodeEvacuation): boolean =>
  status.phase === 'Fencing' || status.phase === 'Fenced' || status.phase === 'Restoring';

/** The addresses and RBD clients that an evacuation puts on Ceph's blocklist. */
export type Fence = Pick<NodeEvacuationStatus, 'addresses' | 'writers'>;

export const clientsOf = ({ writers = [] }: Fence): string[] => [...new Set(writers.map(({ client }) => client))];

export const blocklistEntriesOf = (fence: Fence): string[] => [...(fence.addresses ?? []), ...clientsOf(fence)];
