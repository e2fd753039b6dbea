import { annotations, jsonAnnotation } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { z } from 'zod';
import { anyKind, type Workload, workloadType } from '../kinds.ts';

// An operator's replica count is saved in an annotation by the same write that scales it to 0, so it cannot be lost.

const Stop = z.object({ by: z.string(), replicas: z.int() });
const Deployment = anyKind(workloadType('Deployment'));

export function stopOf(workload: Workload): z.infer<typeof Stop> | undefined {
  return workload.kind === 'Deployment' ? jsonAnnotation(workload, annotations.stopped, Stop) : undefined;
}

export const stoppedBy = (placement: string, workloads: Workload[]): Workload[] =>
  workloads.filter((workload) => stopOf(workload)?.by === placement);

export async function stopOperator(kube: Kube, operator: Workload, by: string): Promise<void> {
  const mark = JSON.stringify({ by, replicas: operator.spec.replicas ?? 1 });
  await kube.patch(Deployment, operator, {
    metadata: { annotations: { [annotations.stopped]: mark } },
    spec: { replicas: 0 },
  });
}

/** Restores a stopped operator's replica count, unless someone else has scaled it up meanwhile. */
export async function startOperator(kube: Kube, operator: Workload): Promise<void> {
  const spec = operator.spec.replicas === 0 ? { replicas: stopOf(operator)?.replicas } : {};
  await kube.patch(Deployment, operator, { metadata: { annotations: { [annotations.stopped]: null } }, spec });
}
