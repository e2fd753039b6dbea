import { z } from 'zod';

export const group = 'spirula.dev';
export const apiVersion = `${group}/v1alpha1`;

export const StringMap = z.record(z.string(), z.string());
export type StringMap = z.infer<typeof StringMap>;

export const Metadata = z.object({
  name: z.string(),
  namespace: z.string().default(''),
  uid: z.string(),
  resourceVersion: z.string(),
  generation: z.number().default(0),
  creationTimestamp: z.string(),
  deletionTimestamp: z.string().optional(),
  labels: StringMap.default({}),
  annotations: StringMap.default({}),
  finalizers: z.array(z.string()).default([]),
});
export type Metadata = z.infer<typeof Metadata>;

export interface Resource {
  metadata: Metadata;
}

/** A kind of Kubernetes object: where it is served, and the part of it that Spirula reads. */
export interface Kind<T extends Resource = Resource> {
  apiVersion: string;
  kind: string;
  plural: string;
  schema: z.ZodType<T>;
  /** For a kind of large objects: how many are read at once. A list that fills a page is followed from then on. */
  pageSize?: number;
}

/** Marks a value that the API server must store as written, so that mistakes in it can be reported. */
export function verbatim(description: string): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodUnknown>> {
  return z
    .record(z.string(), z.unknown())
    .meta({ description, 'x-kubernetes-preserve-unknown-fields': true })
    .optional();
}

export const Time = z.string().meta({ format: 'date-time' });
export const OsdId = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);

/** Names made from a cluster's name stay valid as long as that is no longer than this. */
export const maxClusterName = 40;
export const ClusterName = z
  .string()
  .max(maxClusterName)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);
