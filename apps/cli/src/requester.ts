import { annotations, type Kind, type Resource } from '@spirula/api';
import type { Kube, Manifest } from '@spirula/kube';

/** Returns the metadata that names the current user in the audit trail of a request. */
export async function signature(kube: Kube): Promise<Manifest['metadata']> {
  const user = await kube.whoAmI();
  return user === undefined ? {} : { annotations: { [annotations.requester]: user } };
}

export async function createRequest<T extends Resource>(kube: Kube, kind: Kind<T>, manifest: Manifest): Promise<T> {
  return kube.create(kind, { ...manifest, metadata: { ...manifest.metadata, ...(await signature(kube)) } });
}
