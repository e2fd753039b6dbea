import { isFinal, notEnded, OsdOperation, type OsdRecord } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { decideParking, parkedWeight, worthHoldingBytes } from '@spirula/movement';
import type { CephView, Scope } from '@spirula/osd-workloads';

// A new OSD is parked before its first boot, so that Ceph moves no data to it until a Fill or a copy decides to.

/**
 * Lists the operations that have yet to find the new OSDs on this node that they copy to. One that has fallen back on a
 * drain still counts, since that drain may have nowhere else to put the data.
 */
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
