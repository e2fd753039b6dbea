import { accountOf, labels, ServiceCanary, StringMap } from '@spirula/api';
import { conditions, kind, type Manifest, type Of, ownerReference } from '@spirula/kube';
import { z } from 'zod';

const Variable = z.looseObject({
  name: z.string(),
  valueFrom: z.looseObject({ secretKeyRef: z.looseObject({}).optional() }).optional(),
});
const Container = z.looseObject({ image: z.string(), env: z.array(Variable).default([]) });
const count = z.number().default(0);

/** A service's Deployment, parsed with its whole pod template, because a canary's template is copied from it. */
export const ServiceDeployment = kind('apps/v1', 'Deployment', {
  spec: z.object({
    replicas: z.number(),
    selector: z.object({ matchLabels: StringMap }),
    template: z.object({
      metadata: z.looseObject({ labels: StringMap }),
      spec: z.looseObject({ containers: z.tuple([Container], z.unknown()) }),
    }),
  }),
  status: z.object({
    observedGeneration: count,
    replicas: count,
    updatedReplicas: count,
    availableReplicas: count,
    conditions,
  }),
});
export type ServiceDeployment = Of<typeof ServiceDeployment>;

export const stableName = accountOf;
export const trialName = (service: string): string => `${stableName(service)}-canary`;

/** This label ties a Deployment and its pods to one canary by uid, and not to an earlier canary of the same name. */
export const canaryLabel = 'spirula.dev/canary';

export function isSettled({ metadata, spec, status }: ServiceDeployment): boolean {
  const { observedGeneration, replicas, updatedReplicas, availableReplicas } = status;
  return (
    observedGeneration >= metadata.generation &&
    [replicas, updatedReplicas, availableReplicas].every((n) => n === spec.replicas)
  );
}

/**
 * Returns the canary's Deployment, which has the stable pod template with another image. A shadow gets no Kubernetes
 * service account token, and its NATS user can only report.
 */
export function trialOf(canary: ServiceCanary, { spec: { selector, template } }: ServiceDeployment): Manifest {
  const { service, image, shadow, replicas } = canary.spec;
  const track = shadow ? 'shadow' : 'canary';
  const own = { [labels.track]: track, [canaryLabel]: canary.metadata.uid };
  const [container, ...sidecars] = template.spec.containers;
  const env = container.env.map((variable) => {
    const { name, valueFrom } = variable;
    if (shadow && name === 'SPIRULA_NATS_USER') return { name, value: 'shadow' };
    if (shadow && name === 'SPIRULA_NATS_PASSWORD')
      return { name, valueFrom: { secretKeyRef: { ...valueFrom?.secretKeyRef, key: 'shadow' } } };
    return variable;
  });
  const powerless = { serviceAccountName: undefined, serviceAccount: undefined, automountServiceAccountToken: false };
  return {
    metadata: {
      name: trialName(service),
      namespace: canary.metadata.namespace,
      labels: { ...selector.matchLabels, ...own },
      ownerReferences: [ownerReference(ServiceCanary, canary)],
    },
    spec: {
      replicas,
      selector: { matchLabels: { ...selector.matchLabels, ...own } },
      template: {
        metadata: { ...template.metadata, labels: { ...template.metadata.labels, ...own } },
        spec: {
          ...template.spec,
          ...(shadow && powerless),
          containers: [{ ...container, image, env: [...env, { name: 'SPIRULA_TRACK', value: track }] }, ...sidecars],
        },
      },
    },
  };
}
