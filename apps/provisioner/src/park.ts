import { isFinal, notEnded, OsdOperation, type OsdRecord } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { limitsMovement, parkedWeight } from '@spirula/movement';
import type { CephView, Scope } from '@spirula/osd-workloads';
import type { Policy } from '@spirula/storage-spec';

// A new OSD is parked before its first boot, so that Ceph moves no data to it until a Fill or a copy decides to.

/** With less data than this, as in a new cluster, nothing is gained by choosing when it moves. */
const worthHoldingBytes = 256 * 2 ** 20;

export interface ParkFacts {
  record: Pick<OsdRecord, 'initialWeight'>;
  policy: Policy;
  storedBytes: number;
  /** Whether the OSD has taken a kept id, and so has a CRUSH weight already. */
  isInCrush: boolean;
  /** Whether an operation is waiting to copy to a new OSD on its node. */
  isSuccessor: boolean;
}

/** Returns which of an OSD's weights is to be held at next to nothing, if any. The function is pure. */
export function decideParking({
  record,
  policy,
  storedBytes,
  isInCrush,
  isSuccessor,
}: ParkFacts): 'crush' | 'override' | undefined {
  // The copies of a replaced disk come back at once, unless the policy limits movement.
  if (isInCrush) return limitsMovement(policy) && storedBytes >= worthHoldingBytes ? 'override' : undefined;
  // Whoever states a weight of 0 means to raise it themselves.
  return isSuccessor || (record.initialWeight !== 0 && storedBytes >= worthHoldingBytes) ? 'crush' : undefined;
}

/** Lists the operations that have yet to find the new OSDs on this node that they copy to. */
export async function copiesTo(
  kube: Kube,
  { name, namespace }: Scope,
  node: string | undefined,
): Promise<OsdOperation[]> {
  return (await kube.list(OsdOperation, namespace, notEnded)).filter(
    ({ spec, status }) =>
      spec.cluster === name &&
      spec.action === 'CopyAndRemove' &&
      spec.with?.node === node &&
      !isFinal(status.phase) &&
      !status.copy?.outcome &&
      !status.copy?.successors,
  );
}

/** Parks those of a host's OSDs that are to be parked. They must never have booted. */
export async function parkNewOsds(kube: Kube, scope: Scope, { ceph }: CephView, records: OsdRecord[]): Promise<void> {
  if (records.length === 0) return;
  const [{ storedBytes }, copies] = await Promise.all([ceph.status(), copiesTo(kube, scope, records[0]?.node)]);
  if (storedBytes < worthHoldingBytes && copies.length === 0) return;
  const crush = await ceph.crush();
  for (const record of records) {
    const isInCrush = (crush.weightOf(record.id) ?? 0) > parkedWeight;
    const how = decideParking({
      record,
      policy: scope.settings.policy,
      storedBytes,
      isInCrush,
      isSuccessor: copies.length > 0,
    });
    if (how === 'crush') await ceph.addToCrush(record.id, parkedWeight, record.location);
    if (how === 'override') await ceph.reweight(record.id, parkedWeight);
  }
}
