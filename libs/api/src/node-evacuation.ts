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

export const NodeEvacuationStatus = z.object({
  ...journalStatus,
  phase: z
    .enum(['Fencing', 'Fenced', 'Restoring', 'Restored', 'Refused', 'Previewed'])
    .optional()
    .describe('Where it is.'),
  bootId: z.string().optional().describe('The boot that is fenced.'),
  addresses: z.array(z.string()).optional().describe("The addresses on Ceph's blocklist."),
  epoch: z.int().optional().describe('An OSD map epoch that has them all.'),
  outOfService: z.boolean().optional().describe('It has set the out-of-service taint, and will take it off.'),
  moved: z.array(z.string()).optional().describe('The pods that it moved, or would move.'),
  volumes: z.array(z.string()).optional().describe('Their PersistentVolumes, which it detaches from the node.'),
  held: z.array(z.string()).optional().describe('The pods that move only once it is confirmed.'),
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

/** Whether it has fenced its node, or may have. */
export const holdsFence = ({ status }: NodeEvacuation): boolean =>
  status.phase === 'Fencing' || status.phase === 'Fenced' || status.phase === 'Restoring';
