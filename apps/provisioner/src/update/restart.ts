import { annotations } from '@spirula/api';
import { BareDeployment, Deployment, type Kube } from '@spirula/kube';
import {
  type CephView,
  keyGenerationNow,
  osdDeployment,
  overrideFor,
  recordedHashesOf,
  rotateKeys,
  type Scope,
  withCephImage,
  withImage,
} from '@spirula/osd-workloads';
import { isMap } from '@spirula/storage-spec';
import { type Candidate, cephxKeys } from './candidates.ts';

const atOnce = 20;

/**
 * Restarts OSDs with the wanted settings. A node's OSDs are restarted together, so that the node's status catches up in
 * few passes. After a write has failed, no further batch is started.
 */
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
      // Every write must have settled before a failure is thrown, so that none is in flight at the next reconcile.
      await Promise.allSettled(writes);
      await Promise.all(writes);
    }
  }
}

/**
 * Gives a Deployment the wanted settings. The write is a compare-and-set, so it fails if an operation has put a hold on
 * the Deployment since it was read.
 */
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
    // A merge patch replaces a list whole, so the full containers are read. If `whole` is newer than the Deployment
    // that the decision was based on, the patch fails.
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
  // The labels, annotations and finalizers that others have put on the Deployment are kept.
  const merged = (field: 'labels' | 'annotations'): object => ({
    ...metadata[field],
    ...(manifest.metadata[field] as object),
  });
  const kept = { labels: merged('labels'), annotations: merged('annotations'), finalizers: metadata.finalizers };
  await kube.replace(BareDeployment, deployment, { ...manifest, metadata: { ...manifest.metadata, ...kept } });
}
