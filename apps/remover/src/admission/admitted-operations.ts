import { plural, someOf } from '@spirula/api';
import type { Change, OsdMap } from '@spirula/ceph';
import { type Kube, ConfigMapStore } from '@spirula/kube';
import type { Policy } from '@spirula/storage-spec';
import { z } from 'zod';
import { wait, type WaitStep } from '../steps.ts';

const AdmittedOperation = z.object({
  name: z.string(),
  removal: z.boolean(),
  osds: z.array(z.object({ id: z.number(), uuid: z.string() })),
  domains: z.array(z.string()),
});
export type AdmittedOperation = z.infer<typeof AdmittedOperation>;

/**
 * The operations that have begun, by uid. Each is judged against this list and joins it by compare-and-set,
 * so two that arrive together cannot overlook each other.
 */
export function readAdmissions(
  kube: Kube,
  namespace: string,
  cluster: string,
): Promise<ConfigMapStore<AdmittedOperation>> {
  return ConfigMapStore.read(kube, { namespace, cluster, purpose: 'operations', schema: AdmittedOperation });
}

/** Those that have something left to destroy, each with only those OSDs. */
export function stillDraining(admissions: AdmittedOperation[], { osds }: OsdMap): AdmittedOperation[] {
  const uuids = new Set(osds.map(({ uuid }) => uuid));
  return admissions
    .map((admission) => ({ ...admission, osds: admission.osds.filter(({ uuid }) => uuids.has(uuid)) }))
    .filter((admission) => admission.osds.length > 0);
}

export function changeOf(admissions: { removal: boolean; osds: { id: number }[] }[]): Change {
  const ids = (removal: boolean): number[] =>
    admissions.filter((admission) => admission.removal === removal).flatMap(({ osds }) => osds.map(({ id }) => id));
  return { out: ids(false), weightless: ids(true) };
}

export function waitForTurn(own: AdmittedOperation, others: AdmittedOperation[], policy: Policy): WaitStep | undefined {
  const names = someOf(others.map(({ name }) => name));
  const busy = new Set(others.flatMap(({ domains }) => domains));
  const queued = (limit: string): WaitStep =>
    wait('WaitingForTurn', `${limit}.`, `It begins after ${names}. Nothing has been changed yet.`);
  if (others.length >= policy.maxOperations)
    return queued(`policy.maxOperations allows ${plural(policy.maxOperations, 'operation')} at once`);
  const widened = new Set([...busy, ...own.domains]).size;
  if (busy.size > 0 && widened > Math.max(busy.size, policy.maxFailureDomains))
    return queued(`${someOf([...busy])} is being drained, and policy.maxFailureDomains is ${policy.maxFailureDomains}`);
  return undefined;
}
