import { type Kind, Metadata, NodeAffinity, StringMap, Toleration, WorkloadKind } from '@spirula/api';
import { CsiSource } from '@spirula/ceph-access/csi';
import { conditions, kind, type Of } from '@spirula/kube';
import { z } from 'zod';

// The rescheduler has its own schemas, because it reads objects that Spirula does not own, and other fields of them
// than the rest of Spirula does.

export const Owned = Metadata.extend({
  ownerReferences: z.array(z.object({ kind: z.string(), name: z.string(), uid: z.string() })).default([]),
  managedFields: z
    .array(
      z.object({
        manager: z.string().default(''),
        time: z.string().nullish(),
        subresource: z.string().optional(),
        fieldsV1: z.unknown().optional(),
      }),
    )
    .default([]),
});

const AnyObject = z.looseObject({ metadata: Owned });
export type AnyObject = z.infer<typeof AnyObject>;

/** Returns a Kind for any resource type, with a schema that keeps every field. */
export function anyKind(type: Omit<Kind, 'schema'>): Kind<AnyObject> {
  return { apiVersion: type.apiVersion, kind: type.kind, plural: type.plural, schema: AnyObject };
}

const Container = z.object({
  restartPolicy: z.string().optional(),
  resources: z.object({ requests: StringMap.optional(), limits: StringMap.optional() }).default({}),
});

export const PodSpec = z.object({
  nodeName: z.string().optional(),
  nodeSelector: StringMap.default({}),
  affinity: z.object({ nodeAffinity: NodeAffinity.optional() }).default({}),
  tolerations: z.array(Toleration).default([]),
  hostNetwork: z.boolean().optional(),
  containers: z.array(Container).default([]),
  initContainers: z.array(Container).default([]),
  volumes: z
    .array(z.looseObject({ name: z.string(), persistentVolumeClaim: z.object({ claimName: z.string() }).optional() }))
    .default([]),
});
export type PodSpec = z.infer<typeof PodSpec>;

const podSchema = z.object({
  metadata: Owned.omit({ managedFields: true }).extend({ deletionGracePeriodSeconds: z.number().optional() }),
  spec: PodSpec,
  status: z.object({
    phase: z.string().optional(),
    message: z.string().optional(),
    conditions,
    initContainerStatuses: z.array(z.unknown()).optional(),
    containerStatuses: z.array(z.unknown()).optional(),
  }),
});
export type Pod = z.infer<typeof podSchema>;
export const Pod: Kind<Pod> = { apiVersion: 'v1', kind: 'Pod', plural: 'pods', schema: podSchema };

export const hasEnded = ({ status }: Pod): boolean => status.phase === 'Succeeded' || status.phase === 'Failed';
export const podName = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

const count = z.number().default(0);
const updates = z.object({ type: z.string().optional() }).optional();
export const Workload = z.object({
  kind: WorkloadKind,
  metadata: Owned,
  spec: z.object({
    replicas: z.number().optional(),
    paused: z.boolean().optional(),
    updateStrategy: updates,
    selector: z.object({
      matchLabels: StringMap.default({}),
      matchExpressions: z
        .array(
          z.object({
            key: z.string(),
            operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
            values: z.array(z.string()).optional(),
          }),
        )
        .default([]),
    }),
    template: z.object({ spec: PodSpec }),
  }),
  status: z
    .object({
      observedGeneration: count,
      updatedReplicas: count,
      desiredNumberScheduled: count,
      updatedNumberScheduled: count,
      updateRevision: z.string().optional(),
      conditions,
    })
    .prefault({}),
});
export type Workload = z.infer<typeof Workload>;

export const workloadType = (name: WorkloadKind): Omit<Kind, 'schema'> => ({
  apiVersion: 'apps/v1',
  kind: name,
  plural: `${name.toLowerCase()}s`,
});

export const Node = kind('v1', 'Node', {
  spec: z.object({
    unschedulable: z.boolean().default(false),
    taints: z.array(z.looseObject({ key: z.string(), value: z.string().optional(), effect: z.string() })).default([]),
  }),
  status: z.object({
    conditions: z
      .array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: z.string().nullish() }))
      .default([]),
    allocatable: StringMap.default({}),
    addresses: z.array(z.object({ type: z.string(), address: z.string() })).default([]),
    nodeInfo: z.object({ bootID: z.string().default('') }).prefault({}),
  }),
});
export type Node = Of<typeof Node>;

/**
 * Returns the Node's Ready condition. The kubelet sets True and False. The node controller sets Unknown when the
 * kubelet has stopped reporting.
 */
export const readinessOf = ({ status }: Node): Node['status']['conditions'][number] | undefined =>
  status.conditions.find(({ type }) => type === 'Ready');

export const Lease = kind('coordination.k8s.io/v1', 'Lease', {
  spec: z.object({ renewTime: z.string().nullish(), leaseDurationSeconds: z.number().default(40) }),
});
export type Lease = Of<typeof Lease>;

export const Claim = kind('v1', 'PersistentVolumeClaim', { spec: z.object({ volumeName: z.string().optional() }) });

export const Volume = kind('v1', 'PersistentVolume', {
  spec: z.object({ accessModes: z.array(z.string()).default([]), csi: CsiSource.optional() }),
});
export type Volume = Of<typeof Volume>;

export const Attachment = kind('storage.k8s.io/v1', 'VolumeAttachment', {
  spec: z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: z.string().optional() }) }),
});
export type Attachment = Of<typeof Attachment>;
