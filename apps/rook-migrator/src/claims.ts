import {
  annotations,
  claimRoles,
  labels,
  luksKeyField,
  luksKeyName,
  luksRotationFields,
  luksRotationName,
  type OsdRecord,
  reconciling,
  rookApps,
  rookKeyName,
  rookLabels,
  stalled,
  type ReconcileStatus,
} from '@spirula/api';
import { Claim, Job, type Kube, Secret } from '@spirula/kube';
import { claimLabels, previousKeyField, putLuksKey, type Scope } from '@spirula/osd-workloads';
import { rooksKeyRotations } from './rook-at-rest.ts';

/**
 * Returns the LUKS key of an encrypted OSD on PVCs from its Secret, or a status that says why the key cannot be passed
 * to the new owner now. A key in Vault stays where it is, and is not returned.
 */
export async function keyToPass(
  kube: Kube,
  { namespace }: Scope,
  osd: OsdRecord,
  adopting: boolean,
): Promise<{ key: string; claim: string } | ReconcileStatus | undefined> {
  if (!osd.claims || !osd.encrypted) return undefined;
  const { data: claim } = osd.claims;
  const isRotating = adopting
    ? (await rooksKeyRotations(kube, namespace, osd)).length > 0
    : (await kube.get(Secret, namespace, luksRotationName(claim)))?.data[luksRotationFields.old] !== undefined;
  if (isRotating)
    return reconciling('RotatingKey', `The LUKS key of osd.${osd.id} is being rotated.`, 'It moves after that.');
  if (osd.vaultKey !== undefined) return undefined;
  const from = (adopting ? rookKeyName : luksKeyName)(claim);
  const key = (await kube.get(Secret, namespace, from))?.data[luksKeyField];
  return key
    ? { key, claim }
    : stalled('PodRefused', `The Secret ${from}, with the key of osd.${osd.id}, is gone.`, 'Restore it.');
}

/**
 * Copies the LUKS key of an encrypted claim to the new owner's Secret. The old owner's Secret stays. If the new owner's
 * Secret holds a key from before a rotation, that key is kept beside the new one.
 */
export async function copyKey(kube: Kube, scope: Scope, osd: OsdRecord, adopting: boolean): Promise<void> {
  const found = await keyToPass(kube, scope, osd, adopting);
  if (!found) return;
  if ('state' in found) throw new Error(`${found.message} ${found.next}`);
  const { key, claim } = found;
  if (adopting) return putLuksKey(kube, scope, claim, key, true);
  const metadata = { name: rookKeyName(claim), namespace: scope.namespace, labels: { pvc_name: claim } };
  const existing = await kube.get(Secret, metadata.namespace, metadata.name);
  const old = existing?.data[luksKeyField];
  if (!existing)
    await kube.create(Secret, { metadata, type: 'kubernetes.io/rook', stringData: { [luksKeyField]: key } });
  else if (old !== key)
    await kube.patch(Secret, existing, { stringData: { [luksKeyField]: key, [previousKeyField]: old } });
}

/** Rook keeps its finished prepare Job. Kubernetes would not delete the claim, in a replacement, while that pod names it. */
async function deleteRooksPrepareJobs(kube: Kube, namespace: string, claim: string): Promise<void> {
  for (const job of await kube.list(Job, namespace, { [labels.app]: rookApps.prepare, [rookLabels.claim]: claim }))
    await kube.remove(Job, job, 'Background');
}

/**
 * Relabels an OSD's PVCs for their new owner. An adopted PVC keeps Rook's labels for a later release, but loses its
 * owner references, because it must not be deleted with the CephCluster.
 */
export async function passClaims(
  kube: Kube,
  { name, namespace }: Scope,
  osd: OsdRecord,
  adopting: boolean,
): Promise<void> {
  if (adopting && osd.claims) await deleteRooksPrepareJobs(kube, namespace, osd.claims.data);
  // The data claim is patched last, since its labels are what make the OSD's claims a member of the device set.
  for (const role of claimRoles.toReversed()) {
    const claim = osd.claims?.[role] === undefined ? undefined : await kube.get(Claim, namespace, osd.claims[role]);
    if (!claim) continue;
    const own = claimLabels(name, { setName: osd.deviceSet ?? '', index: osd.setIndex ?? 0 }, role);
    const metadata = adopting
      ? {
          labels: own,
          annotations: role === 'data' ? { [annotations.osd]: JSON.stringify(osd) } : {},
          ownerReferences: null,
        }
      : {
          labels: {
            ...Object.fromEntries(Object.keys(own).map((key) => [key, null])),
            // A claim that Spirula created in a replacement has none of Rook's labels yet.
            [rookLabels.deviceSet]: osd.deviceSet,
            [rookLabels.setIndex]: String(osd.setIndex),
            [rookLabels.claimId]:
              claim.metadata.labels[rookLabels.claimId] ?? `${osd.deviceSet}-${role}-${osd.setIndex}`,
          },
          annotations: { [annotations.osd]: null, [annotations.prepare]: null },
        };
    await kube.patch(Claim, claim, { metadata });
  }
}
