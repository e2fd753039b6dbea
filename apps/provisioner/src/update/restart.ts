import { annotations } from '@spirula/api';
import { BareDeployment, Deployment, type Kube } from '@spirula/kube';
import { isMap } from '@spirula/storage-spec';
import { rotateKeys } from '../cephx-keys.ts';
import { osdDeployment, withCephImage } from '../manifests/osd.ts';
import { type CephView, keyGenerationNow, type Scope, withImage } from '../scope.ts';
import { overrideFor } from '../shared-objects.ts';
import { type Candidate, cephxKeys, recordedHashesOf } from './candidates.ts';

const atOnce = 20;

/** A node's OSDs go together, so that its status follows in few passes. The first failure ends it. */
export async function restartAll(kube: Kube, scope: Scope, view: CephView, osds: Candidate[]): Promise<void> {
  const rotating = osds.filter(({ changes }) => changes.includes(cephxKeys));
  await rotateKeys(
    kube,
    scope,
    view,
    rotating.map(({ record }) => record),
  );
  for (const [hostname, own] of Map.groupBy(osds, ({ record }) => record.hostname)) {
    const override = await overrideFor(kube, scope.namespace, hostname);
    for (let at = 0; at < own.length; at += atOnce) {
      const writes = own.slice(at, at + atOnce).map((osd) => restart(kube, scope, osd, override));
      // None may still be on its way when the pass looks again.
      await Promise.allSettled(writes);
      await Promise.all(writes);
    }
  }
}

/** Gives a Deployment the wanted settings, by compare-and-set, so it fails if an operation has taken hold since. */
async function restart(
  kube: Kube,
  scope: Scope,
  { record, deployment, onlyImage, changes, keyGeneration }: Candidate,
  override: string,
): Promise<void> {
  const { metadata, spec } = deployment;
  const image = scope.wantedImage;
  if (onlyImage) {
    const annotated = {
      annotations: { [annotations.settings]: JSON.stringify({ ...recordedHashesOf(deployment), image }) },
    };
    // A merge patch replaces a list whole. If this is newer than what was judged, the patch fails.
    const whole = await kube.get(Deployment, metadata.namespace, metadata.name);
    if (!whole) return;
    const containers = withCephImage(whole.spec.template.spec.containers.filter(isMap), image ?? '');
    const template = { metadata: annotated, spec: { containers } };
    await kube.patch(BareDeployment, deployment, { metadata: annotated, spec: { template } });
    return;
  }
  const manifest = osdDeployment(withImage(scope, image), record, {
    replicas: spec.replicas,
    override,
    keyGeneration: changes.includes(cephxKeys) ? keyGenerationNow(scope) : keyGeneration,
    claimSizes: spec.template.metadata.annotations[annotations.claimSizes],
  });
  // What others have put on the Deployment stays.
  const merged = (field: 'labels' | 'annotations'): object => ({
    ...metadata[field],
    ...(manifest.metadata[field] as object),
  });
  const kept = { labels: merged('labels'), annotations: merged('annotations'), finalizers: metadata.finalizers };
  await kube.replace(BareDeployment, deployment, { ...manifest, metadata: { ...manifest.metadata, ...kept } });
}
