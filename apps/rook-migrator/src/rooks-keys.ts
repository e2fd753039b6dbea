import type { OsdRecord, Refusal } from '@spirula/api';
import type { Settings, Vault } from '@spirula/storage-spec';

// A released OSD starts in Spirula's way until Rook rewrites its Deployment. The checks in this file find key problems
// that would otherwise show only after the release.

function keyStoreOf(vault: Vault | undefined): string {
  if (!vault) return 'a Secret';
  const { address, backendPath, namespace } = vault.access;
  return `Vault at ${address.replace(/\/+$/, '')}/${namespace === undefined ? '' : `${namespace}/`}${backendPath}`;
}

/**
 * Returns a refusal if Rook would not find the LUKS key of one of these OSDs. Spirula records for each OSD where its
 * key is, but Rook looks for every key where the CephCluster's `security.kms` currently points.
 */
export function misplacedLuksKey({ security, rookSecurity }: Settings, osds: OsdRecord[]): Refusal | undefined {
  const sought =
    rookSecurity.unusableKms === undefined ? keyStoreOf(rookSecurity.vault) : 'another key management service';
  for (const { id, claims, encrypted, vaultKey } of osds) {
    const kept = keyStoreOf(vaultKey === undefined ? undefined : security.vault);
    if (!claims || !encrypted || kept === sought) continue;
    const fix =
      'Give the CephCluster and the OsdCluster the same security.kms, and replace any OSD whose key is still elsewhere.';
    return {
      reason: 'KeysDiffer',
      message: `The LUKS key of osd.${id} is in ${kept}, and Rook would look in ${sought}. ${fix}`,
    };
  }
  return undefined;
}

/**
 * Returns a refusal if the OSD's cephx keys are older than the CephCluster's key generation. Rook rotates a key that is
 * due even if it then leaves the Deployment alone, as it does on a cordoned node. The released Deployment would go on
 * reading the old key.
 */
export function overdueCephxKey({ rookSecurity }: Settings, id: number, generation: number): Refusal | undefined {
  if (generation >= rookSecurity.keyGeneration) return undefined;
  const fix = 'Let Spirula rotate them first, with its node or device set in the OsdCluster.';
  const message = `The cephx keys of osd.${id} are not at the CephCluster's generation, ${rookSecurity.keyGeneration}. ${fix}`;
  return { reason: 'KeysDiffer', message };
}
