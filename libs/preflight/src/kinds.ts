import { NodeAffinity, StringMap, Toleration } from '@spirula/api';
import { conditions, kind, type Of } from '@spirula/kube';
import { z } from 'zod';

// These schemas cover the parts of Kubernetes' objects that decide whether a pod is admitted and scheduled.

const Amounts = StringMap.default({});
const Resources = z.object({ requests: Amounts, limits: Amounts }).prefault({});

const Container = z.object({
  image: z.string().default(''),
  imagePullPolicy: z.string().optional(),
  restartPolicy: z.string().optional(),
  resources: Resources,
});
export type Container = z.infer<typeof Container>;

const requirement = { operator: z.string(), values: z.array(z.string()).default([]) };
export const LabelSelector = z.object({
  matchLabels: StringMap.default({}),
  matchExpressions: z.array(z.object({ key: z.string(), ...requirement })).default([]),
});
export type LabelSelector = z.infer<typeof LabelSelector>;

const PodTerm = z.object({
  topologyKey: z.string(),
  labelSelector: LabelSelector.optional(),
  namespaces: z.array(z.string()).default([]),
  namespaceSelector: LabelSelector.optional(),
});
export type PodTerm = z.infer<typeof PodTerm>;

const requiredTerms = z
  .object({ requiredDuringSchedulingIgnoredDuringExecution: z.array(PodTerm).default([]) })
  .prefault({})
  .transform((affinity) => affinity.requiredDuringSchedulingIgnoredDuringExecution);

const SpreadConstraint = z.object({
  topologyKey: z.string(),
  maxSkew: z.number(),
  minDomains: z.number().default(1),
  whenUnsatisfiable: z.string(),
  labelSelector: LabelSelector.optional(),
  matchLabelKeys: z.array(z.string()).default([]),
  nodeAffinityPolicy: z.string().default('Honor'),
  nodeTaintsPolicy: z.string().default('Ignore'),
});
export type SpreadConstraint = z.infer<typeof SpreadConstraint>;

const optional = z.boolean().default(false);
const Volume = z.object({
  configMap: z.object({ name: z.string(), optional }).optional(),
  secret: z.object({ secretName: z.string(), optional }).optional(),
  persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
});

export const PodSpec = z.object({
  containers: z.array(Container),
  initContainers: z.array(Container).default([]),
  resources: Resources,
  overhead: Amounts,
  activeDeadlineSeconds: z.number().optional(),
  priority: z.number().default(0),
  priorityClassName: z.string().optional(),
  preemptionPolicy: z.string().optional(),
  schedulerName: z.string().default('default-scheduler'),
  hostNetwork: z.boolean().default(false),
  nodeSelector: StringMap.default({}),
  tolerations: z.array(Toleration).default([]),
  affinity: z
    .object({ nodeAffinity: NodeAffinity.optional(), podAffinity: requiredTerms, podAntiAffinity: requiredTerms })
    .prefault({}),
  topologySpreadConstraints: z
    .array(SpreadConstraint)
    .default([])
    .transform((all) => all.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')),
  volumes: z.array(Volume).default([]),
});
export type PodSpec = z.infer<typeof PodSpec>;

/** A pod that exists, or a pod that would be created. */
export const PodShape = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    labels: StringMap.default({}),
    annotations: StringMap.default({}),
  }),
  spec: PodSpec,
  status: z
    .object({
      phase: z.string().optional(),
      containerStatuses: z.array(z.object({ allocatedResources: Amounts })).default([]),
    })
    .prefault({}),
});
export type PodShape = z.infer<typeof PodShape>;

export const NodeWithCapacity = kind('v1', 'Node', {
  spec: z.object({
    unschedulable: z.boolean().default(false),
    taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })).default([]),
  }),
  status: z.object({ conditions, allocatable: Amounts }),
});

export const ResourceQuota = kind('v1', 'ResourceQuota', {
  spec: z.object({
    scopes: z.array(z.string()).default([]),
    scopeSelector: z
      .object({ matchExpressions: z.array(z.object({ scopeName: z.string(), ...requirement })).default([]) })
      .prefault({}),
  }),
  status: z.object({ hard: Amounts, used: Amounts }).prefault({}),
});
export type ResourceQuota = Of<typeof ResourceQuota>;

export const BoundClaim = kind('v1', 'PersistentVolumeClaim', {
  spec: z.object({ volumeName: z.string().optional() }),
});

export const VolumeWithAffinity = kind('v1', 'PersistentVolume', {
  spec: z.object({
    nodeAffinity: z.object({ required: NodeAffinity.shape.requiredDuringSchedulingIgnoredDuringExecution }).optional(),
  }),
});

const WithImage = z.looseObject({ image: z.string() });
const PodTemplate = z.object({
  metadata: z.object({ labels: StringMap.default({}), annotations: z.record(z.string(), z.string().optional()) }),
  spec: z.looseObject({ containers: z.tuple([WithImage], WithImage) }),
});
export type PodTemplate = z.infer<typeof PodTemplate>;

/** A Deployment, whether stored or only built, with its whole pod spec. */
const Templated = z.object({ spec: z.object({ template: PodTemplate }) });
export const WholeDeployment = kind('apps/v1', 'Deployment', Templated.shape);

/**
 * Returns the pod template of a Deployment that Spirula has built, as the API server would receive it, that is, without
 * undefined fields.
 */
export function templateOf(deployment: object): PodTemplate {
  return Templated.parse(JSON.parse(JSON.stringify(deployment))).spec.template;
}
