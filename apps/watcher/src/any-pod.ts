import { type Kind, Metadata } from '@spirula/api';
import { z } from 'zod';

const Volume = z.object({ persistentVolumeClaim: z.object({}).optional(), ephemeral: z.object({}).optional() });

const schema = z
  .object({
    metadata: Metadata,
    spec: z.object({ nodeName: z.string().optional(), volumes: z.array(Volume).default([]) }),
    status: z.object({
      phase: z.string().optional(),
      conditions: z.array(z.object({ type: z.string(), lastTransitionTime: z.string().nullish() })).default([]),
    }),
  })
  .transform(({ metadata, spec, status }) => ({
    metadata: { ...metadata, labels: {}, annotations: {} },
    /** The pod's node, if the pod is scheduled and has a PVC or an ephemeral volume. */
    claimsOn: spec.volumes.some((one) => one.persistentVolumeClaim ?? one.ephemeral) ? spec.nodeName : undefined,
    /**
     * A value that changes when the pod starts, and also when the pod starts again after a reboot of its node, which
     * leaves the pod's phase as it was.
     */
    state: `${status.phase} ${status.conditions.find(({ type }) => type === 'Ready')?.lastTransitionTime}`,
  }));

/** A pod of any workload. Every pod in the Kubernetes cluster is watched, so next to nothing of each is kept. */
export type AnyPod = z.infer<typeof schema>;
export const AnyPod: Kind<AnyPod> = { apiVersion: 'v1', kind: 'Pod', plural: 'pods', schema };
