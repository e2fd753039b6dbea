import { agentPaths, luksKeyName, luksRotationName } from '@spirula/api';
import { variables } from '@spirula/kube';
import type { Vault } from '@spirula/storage-spec';
import type { Mount } from './mounts.ts';

/** What a pod needs in order to get the LUKS key of its claims. */
export interface KeyAccess {
  mounts: Mount[];
  env: object[];
  /** Whether the pod needs its service account token, which it uses to log in to Vault. */
  needsToken: boolean;
}

export const noKeys: KeyAccess = { mounts: [], env: [], needsToken: false };

export function secretMount(name: string, at: string, secretName: string, optional?: true): Mount {
  return { name, at, source: { secret: { secretName, defaultMode: 0o400, optional } } };
}

export const rotationMount = (dataClaim: string): Mount =>
  secretMount('luks-rotation', agentPaths.luksRotation, luksRotationName(dataClaim), true);

export function keysInSecrets(dataClaim: string): KeyAccess {
  return {
    ...noKeys,
    mounts: [secretMount('luks', agentPaths.luksKey, luksKeyName(dataClaim)), rotationMount(dataClaim)],
  };
}

/**
 * Returns what a pod needs to read its key from Vault. Only pods talk to Vault, so a key that is kept there is never in
 * a Secret. If no Vault is configured, the pod gets nothing, and the agent in it reports what is missing.
 */
export function keysInVault(vault: Vault | undefined): KeyAccess {
  if (!vault) return noKeys;
  const { token, caCert, clientCert, clientKey } = vault.secrets;
  // Each Secret is read by the field name that Rook expects in it.
  const files = [
    [token, 'token', 'token'],
    [caCert, 'cert', 'ca.crt'],
    [clientCert, 'cert', 'client.crt'],
    [clientKey, 'key', 'client.key'],
  ];
  const sources = files.flatMap(([name, key, path]) => (name ? [{ secret: { name, items: [{ key, path }] } }] : []));
  const mount = { name: 'vault', at: agentPaths.vault, source: { projected: { sources, defaultMode: 0o400 } } };
  return {
    mounts: sources.length > 0 ? [mount] : [],
    env: variables({ SPIRULA_VAULT: JSON.stringify(vault.access) }),
    needsToken: vault.access.login !== undefined,
  };
}

export function keyAccessFor(
  vault: Vault | undefined,
  dataClaim: string | undefined,
  { encrypted, vaultKey }: { encrypted: boolean; vaultKey?: string },
): KeyAccess {
  if (dataClaim === undefined || !encrypted) return noKeys;
  return vaultKey === undefined ? keysInSecrets(dataClaim) : keysInVault(vault);
}
