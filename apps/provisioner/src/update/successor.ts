import { osdSelector } from '@spirula/api';
import type { BareDeployment, Kube } from '@spirula/kube';
import { osdDeployment, overrideFor, type Scope, withCephImage, withImage } from '@spirula/osd-workloads';
import { type PodTemplate, type Successor, templateOf, WholeDeployment } from '@spirula/preflight';
import type { Candidate } from './candidates.ts';

/** Returns the pod template of a Deployment as it is stored in Kubernetes. */
export async function storedTemplate(kube: Kube, { metadata }: BareDeployment): Promise<PodTemplate> {
  const whole = await kube.get(WholeDeployment, metadata.namespace, metadata.name);
  if (!whole) throw new Error(`The Deployment ${metadata.name} has just been deleted`);
  return whole.spec.template;
}

/** Returns the pods that `restartAll` would give these OSDs. */
export async function successorsOf(kube: Kube, scope: Scope, osds: Candidate[]): Promise<Successor[]> {
  const wanted = withImage(scope, scope.wantedImage);
  const successors: Successor[] = [];
  for (const [hostname, own] of Map.groupBy(osds, ({ record }) => record.hostname)) {
    const override = await overrideFor(kube, scope.namespace, hostname);
    for (const { id, record, deployment, onlyImage } of own) {
      const { metadata, spec } = onlyImage
        ? await storedTemplate(kube, deployment)
        : templateOf(osdDeployment(wanted, record, { replicas: 1, override }));
      const [osd] = spec.containers;
      const [first = osd, ...others] = withCephImage(spec.containers, scope.wantedImage ?? osd.image);
      const containers: typeof spec.containers = [first, ...others];
      successors.push({
        record,
        template: { metadata, spec: { ...spec, containers } },
        replaces: osdSelector(scope.name, id),
      });
    }
  }
  return successors;
}
