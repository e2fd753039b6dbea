import {
  annotations,
  claimRoles,
  luksKeyField,
  luksKeyName,
  luksRotationFields,
  luksRotationName,
  type OsdRecord,
  reconciling,
  rookKeyName,
  rookLabels,
  stalled,
  type ReconcileStatus,
} from '@spirula/api';
import { Claim, type Kube, Secret } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { claimLabels } from '../sets/members.ts';
import { previousKeyField, putLuksKey } from '../shared-objects.ts';
import { rooksKeyRotations } from '../rook-at-rest.ts';

/** The key of an encrypted claim that a Secret holds, or why it cannot be passed on now. A key in Vault stays where it is. */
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
 * Gives the new owner the key of an encrypted claim. The old owner's Secret stays. If the new owner's has a key from
 * before a rotation, that key is kept beside the new one.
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

/** An adopted claim keeps Rook's labels for the way back, but must not go when the CephCluster does. */
export async function passClaims(
  kube: Kube,
  { name, namespace }: Scope,
  osd: OsdRecord,
  adopting: boolean,
): Promise<void> {
  // The data claim last, since it is what makes the others a member of the set.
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
            // A claim that Spirula made in a replacement has none of Rook's yet.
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
