import {
  annotations,
  claimRoles,
  luksKeyField,
  luksKeyName,
  type OsdRecord,
  ownLabels,
  rookKeyName,
  rookLabels,
} from '@spirula/api';
import { Claim, type Kube, Secret } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { claimLabels } from '../sets/members.ts';

/** Gives the new owner the key of an encrypted claim, under its own name for it. The old Secret stays. */
export async function copyKey(
  kube: Kube,
  { name: cluster, namespace }: Scope,
  osd: OsdRecord,
  adopting: boolean,
): Promise<void> {
  if (!osd.claims || !osd.encrypted) return;
  const { data } = osd.claims;
  const [from, name] = adopting ? [rookKeyName(data), luksKeyName(data)] : [luksKeyName(data), rookKeyName(data)];
  const key = (await kube.get(Secret, namespace, from))?.data[luksKeyField];
  if (!key) throw new Error(`The Secret ${from}, with the key of osd.${osd.id}, is gone. Restore it`);
  const metadata = { name, namespace, labels: adopting ? ownLabels(cluster) : { pvc_name: data } };
  await kube.ensure(Secret, { metadata, immutable: adopting || undefined, stringData: { [luksKeyField]: key } });
  if ((await kube.get(Secret, namespace, name))?.data[luksKeyField] !== key)
    throw new Error(`The Secret ${name} holds another key than ${from}, which opens osd.${osd.id}. Delete it`);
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
