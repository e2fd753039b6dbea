import { type Kind, Metadata, type Resource, StringMap } from '@spirula/api';
import { z } from 'zod';

// Each schema holds only the fields that Spirula reads. Changes are sent as patches, so the other fields are never
// lost.
export function kind<Shape extends z.ZodRawShape>(
  apiVersion: string,
  name: string,
  shape: Shape,
): Kind<Resource & z.output<z.ZodObject<Shape>>> {
  const [common, own] = [z.object({ metadata: Metadata }), z.object(shape)];
  type Schema = z.ZodType<Resource & z.output<typeof own>>;
  // The common schema is extended where possible, because a zod intersection takes twice as long to parse.
  const schema: Schema = 'metadata' in shape ? common.and(own) : (common.extend(shape) as unknown as Schema);
  return { apiVersion, kind: name, plural: `${name.toLowerCase()}s`, schema };
}

export type Of<K> = K extends Kind<infer T> ? T : never;

export const conditions = z
  .array(z.object({ type: z.string(), status: z.string(), message: z.string().optional() }))
  .default([]);

export const Node = kind('v1', 'Node', {
  spec: z.object({
    unschedulable: z.boolean().default(false),
    taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })).default([]),
  }),
  status: z.object({ conditions }),
});
export type Node = Of<typeof Node>;

const ContainerState = z.object({
  waiting: z.object({ reason: z.string().optional(), message: z.string().optional() }).optional(),
  terminated: z
    .object({ exitCode: z.number(), reason: z.string().optional(), message: z.string().optional() })
    .optional(),
});
const containerStatuses = z
  .array(z.object({ state: ContainerState, lastState: ContainerState, restartCount: z.number().optional() }))
  .default([]);

export const Pod = kind('v1', 'Pod', {
  spec: z.object({ nodeName: z.string().optional() }),
  status: z.object({
    phase: z.string().optional(),
    message: z.string().optional(),
    conditions,
    initContainerStatuses: containerStatuses,
    containerStatuses,
  }),
});
export type Pod = Of<typeof Pod>;

const Container = z.looseObject({
  name: z.string().optional(),
  image: z.string().optional(),
  env: z.array(z.unknown()).default([]),
});

const deploymentStatus = z.object({
  observedGeneration: z.number().default(0),
  replicas: z.number().default(0),
  conditions,
});
const templateMetadata = z.object({ annotations: StringMap.default({}) });

export const Deployment = kind('apps/v1', 'Deployment', {
  spec: z.object({
    replicas: z.number(),
    template: z.object({
      metadata: templateMetadata,
      spec: z.looseObject({
        containers: z.tuple([Container], z.unknown()),
        initContainers: z.array(Container).default([]),
        volumes: z
          .array(z.looseObject({ name: z.string(), persistentVolumeClaim: z.unknown().optional() }))
          .default([]),
      }),
    }),
  }),
  status: deploymentStatus,
});
export type Deployment = Of<typeof Deployment>;

/**
 * A Deployment with only the annotations and the first container's image of its pod template, for callers that read
 * thousands of Deployments.
 */
export const BareDeployment = kind('apps/v1', 'Deployment', {
  spec: z.object({
    replicas: z.number(),
    template: z.object({
      metadata: templateMetadata,
      spec: z.object({ containers: z.tuple([z.object({ image: z.string().optional() })], z.unknown()) }),
    }),
  }),
  status: deploymentStatus,
});
export type BareDeployment = Of<typeof BareDeployment>;

export const DisruptionBudget = kind('policy/v1', 'PodDisruptionBudget', {
  status: z.object({ disruptedPods: StringMap.default({}) }).prefault({}),
});
export type DisruptionBudget = Of<typeof DisruptionBudget>;

export const Job = kind('batch/v1', 'Job', { status: z.object({ conditions }) });
export type Job = Of<typeof Job>;

const Storage = z.object({ storage: z.string().optional() }).default({});
export const Claim = kind('v1', 'PersistentVolumeClaim', {
  spec: z.object({ volumeMode: z.string().optional(), resources: z.object({ requests: Storage }) }),
  status: z.object({ phase: z.string().optional(), capacity: Storage }),
});
export type Claim = Of<typeof Claim>;

export const ConfigMap = kind('v1', 'ConfigMap', { data: StringMap.default({}) });
export type ConfigMap = Of<typeof ConfigMap>;

const decoded = z.string().transform((base64) => Buffer.from(base64, 'base64').toString());
export const Secret = kind('v1', 'Secret', { data: z.record(z.string(), decoded).default({}) });
export type Secret = Of<typeof Secret>;

export const DaemonSet = kind('apps/v1', 'DaemonSet', {
  spec: z.object({ template: z.object({ spec: z.object({ containers: z.array(z.object({ image: z.string() })) }) }) }),
});
export const ServiceAccount = kind('v1', 'ServiceAccount', {
  imagePullSecrets: z.array(z.object({ name: z.string().optional() })).default([]),
});
export type ServiceAccount = Of<typeof ServiceAccount>;

const PodSelector = z.looseObject({
  matchLabels: StringMap.optional(),
  matchExpressions: z.array(z.unknown()).optional(),
});
export const NetworkPolicy = {
  ...kind('networking.k8s.io/v1', 'NetworkPolicy', {
    spec: z.object({
      podSelector: PodSelector.default({}),
      policyTypes: z.array(z.enum(['Ingress', 'Egress'])),
      ingress: z.array(z.unknown()).optional(),
      egress: z.array(z.unknown()).optional(),
    }),
  }),
  plural: 'networkpolicies',
};
export type NetworkPolicy = Of<typeof NetworkPolicy>;

export const Namespace = kind('v1', 'Namespace', {});
export const Event = kind('v1', 'Event', {});

export const CephCluster = kind('ceph.rook.io/v1', 'CephCluster', {
  spec: z.record(z.string(), z.unknown()).default({}),
  status: z
    .object({
      observedGeneration: z.number().optional(),
      phase: z.string().optional(),
      conditions,
      cephx: z.object({ mgr: z.object({ keyGeneration: z.number().optional() }).optional() }).optional(),
    })
    .optional(),
});
export type CephCluster = Of<typeof CephCluster>;
