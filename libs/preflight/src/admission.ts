import { ConfigMap, isRejection, type Kube, type Manifest, Pod, Secret } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { BoundClaim, PodShape, type ResourceQuota } from './kinds.ts';
import { type Charge, usageOf } from './quota.ts';
import { amountsOf } from './resources.ts';

/** Returns the API server's message if it rejects the request. Any other failure is thrown. */
export function refusalOf(request: Promise<unknown>): Promise<string | undefined> {
  return request.then(
    () => undefined,
    (error: unknown) => {
      if (!isRejection(error)) throw error;
      return messageOf(error);
    },
  );
}

/**
 * Returns a pod as its controller would submit it. The pod has an owner, since some policies refuse a pod that has
 * none.
 */
export function podOf(
  namespace: string,
  owner: { apiVersion: string; kind: string; name: string; uid: string },
  { metadata, spec }: { metadata: object; spec: object },
): Manifest {
  const ownerReferences = [{ ...owner, controller: true }];
  return { metadata: { ...metadata, name: `${owner.name}-dry-run`, namespace, ownerReferences }, spec };
}

/**
 * Sends a pod through admission in a dry run. Returns the pod with what LimitRanges, PriorityClasses and webhooks have
 * added, or else the API server's refusal.
 */
export async function admitPod(kube: Kube, manifest: Manifest, quotas: ResourceQuota[]): Promise<Charge | string> {
  const admitted = kube.mayCreate(Pod, manifest);
  const refusal = await refusalOf(admitted);
  // Quotas come last in admission, so a pod that a quota refuses has passed the rest. `exceededQuota` judges quotas
  // separately.
  const [, quota, requested = ''] = /exceeded quota: (\S+), requested: (\S+), used/.exec(refusal ?? '') ?? [];
  if (refusal !== undefined && !quotas.some(({ metadata }) => metadata.name === quota)) return refusal;
  const pod = PodShape.parse(refusal === undefined ? await admitted : JSON.parse(JSON.stringify(manifest)));
  const charged = [...requested.matchAll(/([^,=]+)=([^,]+)/g)].map(
    ([, name = '', amount = '']) => [name, amount] as const,
  );
  return { pod, usage: { ...usageOf(pod), ...amountsOf(Object.fromEntries(charged)) } };
}

/**
 * Says which ConfigMap, Secret or PVC of a pod is missing, if any is. A running pod does not notice when something that
 * it mounts is deleted, but the next pod cannot start.
 */
export async function missingVolume(kube: Kube, { metadata, spec }: PodShape): Promise<string | undefined> {
  const { namespace } = metadata;
  for (const { configMap, secret, persistentVolumeClaim } of spec.volumes) {
    if (configMap && !configMap.optional && !(await kube.get(ConfigMap, namespace, configMap.name)))
      return `the ConfigMap ${configMap.name} does not exist`;
    if (secret && !secret.optional && !(await kube.get(Secret, namespace, secret.secretName)))
      return `the Secret ${secret.secretName} does not exist`;
    if (!persistentVolumeClaim) continue;
    const claim = await kube.get(BoundClaim, namespace, persistentVolumeClaim.claimName);
    if (!claim || claim.metadata.deletionTimestamp)
      return `the claim ${persistentVolumeClaim.claimName} ${claim ? 'is being deleted' : 'does not exist'}`;
  }
  return undefined;
}
