import { annotations, jsonAnnotation, StringMap } from '@spirula/api';
import { Deployment, type Kube } from '@spirula/kube';
import { osdDeployment, traitsFor } from '../manifests/osd.ts';
import { traitsOfPod } from '../manifests/traits.ts';
import { type Scope, withImage } from '../scope.ts';
import { overrideFor } from '../shared-objects.ts';
import type { Candidate } from './candidates.ts';

/** Gives a Deployment the wanted settings, by compare-and-set, so it fails if an operation has taken hold since. */
export async function restart(kube: Kube, scope: Scope, { record, deployment, onlyImage }: Candidate): Promise<void> {
  const { metadata, spec } = deployment;
  const image = scope.wantedImage;
  if (onlyImage) {
    const traits = jsonAnnotation(deployment, annotations.settings, StringMap) ?? traitsOfPod(spec.template.spec);
    const stamp = { annotations: { [annotations.settings]: JSON.stringify({ ...traits, image }) } };
    const [osd, ...others] = spec.template.spec.containers;
    const template = { metadata: stamp, spec: { containers: [{ ...osd, image }, ...others] } };
    await kube.patch(Deployment, deployment, { metadata: stamp, spec: { template } });
    return;
  }
  const manifest = osdDeployment(withImage(scope, image), record, {
    replicas: spec.replicas,
    override: await overrideFor(kube, scope.namespace, record.hostname),
    claimSizes: spec.template.metadata.annotations[annotations.claimSizes],
  });
  // What others have put on the Deployment stays.
  const merged = (field: 'labels' | 'annotations'): object => ({
    ...metadata[field],
    ...(manifest.metadata[field] as object),
  });
  const kept = { labels: merged('labels'), annotations: merged('annotations'), finalizers: metadata.finalizers };
  await kube.replace(Deployment, deployment, { ...manifest, metadata: { ...manifest.metadata, ...kept } });
}

/** Records the traits of a Deployment from before they were recorded. Its pod is not touched. */
export async function stamp(kube: Kube, scope: Scope, { record, deployment, image }: Candidate): Promise<void> {
  const traits = JSON.stringify(traitsFor(withImage(scope, image), record));
  await kube.patch(Deployment, deployment, { metadata: { annotations: { [annotations.settings]: traits } } });
}
