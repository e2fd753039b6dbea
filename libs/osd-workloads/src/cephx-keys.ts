import { isDeepStrictEqual } from 'node:util';
import { cephxKeysName, lockboxEntity, type OsdRecord, ownLabels } from '@spirula/api';
import type { Ceph } from '@spirula/ceph';
import { type Kube, Secret } from '@spirula/kube';
import type { CephView, Scope } from './scope.ts';

// An OSD's disk keeps the cephx keys that the OSD was created with. Once Ceph has newer keys, the OSD gets them from a
// Secret.

/** Only ceph-volume's encryption on a node's own disks uses the lockbox key. */
const usesLockbox = ({ encrypted, claims }: OsdRecord): boolean => encrypted && !claims;

/**
 * Writes Ceph's newest keys for an OSD to the OSD's Secret, unless they are already there. The caller must have checked
 * that Ceph has this same OSD (by uuid) under the id.
 */
export async function storeKeys(kube: Kube, { name, namespace }: Scope, ceph: Ceph, osd: OsdRecord): Promise<void> {
  const metadata = { name: cephxKeysName(osd.uuid), namespace, labels: ownLabels(name) };
  // The Secret is read before Ceph is asked, so that a stalled worker cannot write an older key over a newer one.
  const secret = await kube.get(Secret, namespace, metadata.name);
  const key = await ceph.newestKey(`osd.${osd.id}`);
  if (key === undefined) return;
  const lockbox = usesLockbox(osd) ? await ceph.newestKey(lockboxEntity(osd.uuid)) : undefined;
  const stringData = { osd: key, ...(lockbox !== undefined && { lockbox }) };
  if (!secret) await kube.create(Secret, { metadata, stringData });
  else if (!isDeepStrictEqual(secret.data, stringData)) await kube.patch(Secret, secret, { stringData });
}

/**
 * Gives OSDs pending keys, which take effect when each OSD next starts. Until then Ceph accepts the old keys as well,
 * so the provisioner may die, and an OSD may restart, at any point during the rotation.
 */
export async function rotateKeys(kube: Kube, scope: Scope, view: CephView, osds: OsdRecord[]): Promise<void> {
  if (osds.length === 0) return;
  await view.asAdmin(async (ceph) => {
    for (const osd of osds) {
      await ceph.addPendingKey(`osd.${osd.id}`);
      if (usesLockbox(osd)) await ceph.addPendingKey(lockboxEntity(osd.uuid));
      // Rook's encrypted OSDs on PVCs have a lockbox key that nothing uses, so a pending key would never take effect.
      else if (osd.encrypted) await ceph.replaceKey(lockboxEntity(osd.uuid));
    }
  });
  for (const osd of osds) await storeKeys(kube, scope, view.ceph, osd);
}
