import { z } from 'zod';

// This file has the schemas of the fields in a pod's spec that say where the pod may run.

const Requirement = z.object({
  key: z.string(),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']),
  values: z.array(z.string()).optional(),
});

export const NodeTerm = z.object({
  matchExpressions: z.array(Requirement).optional(),
  matchFields: z.array(Requirement).optional(),
});
export type NodeTerm = z.infer<typeof NodeTerm>;

export const NodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.object({ nodeSelectorTerms: z.array(NodeTerm) }).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.record(z.string(), z.unknown()).meta({ 'x-kubernetes-preserve-unknown-fields': true }))
    .optional(),
});
export type NodeAffinity = z.infer<typeof NodeAffinity>;

export const Toleration = z.object({
  key: z.string().optional(),
  operator: z.string().optional(),
  value: z.string().optional(),
  effect: z.string().optional(),
  tolerationSeconds: z.int().optional(),
});
export type Toleration = z.infer<typeof Toleration>;

/**
 * The two fields that a WorkloadPlacement changes to move a workload. The nodeSelector is left as it is, because a
 * nodeSelector cannot express alternatives.
 */
export const Steering = z.object({
  nodeAffinity: NodeAffinity.optional(),
  tolerations: z.array(Toleration).optional(),
});
export type Steering = z.infer<typeof Steering>;
