import { z } from 'zod';

export const group = 'spirula.dev';
export const apiVersion = `${group}/v1alpha1`;

export const StringMap = z.record(z.string(), z.string());
export type StringMap = z.infer<typeof StringMap>;

export const Metadata = z.object({
  name: z.string(),
  generateName: z.string().optional(),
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

/**
 * A kind of Kubernetes object, with the API path at which it is served and the schema of the fields that Spirula reads.
 */
export interface Kind<T extends Resource = Resource> {
  apiVersion: string;
  kind: string;
  plural: string;
  schema: z.ZodType<T>;
  /**
   * The number of objects in one page of a list, which is set for kinds whose objects are large. Once a list has filled
   * a page, the client keeps that list and reads only its changes, through a watch.
   */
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

/** The maximum length of an OsdCluster's name. Up to this length, the names that are derived from it stay valid. */
export const maxClusterName = 40;
export const ClusterName = z
  .string()
  .max(maxClusterName)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);
