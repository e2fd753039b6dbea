import { z } from 'zod';
import { rookKeyName } from './rook.ts';

/**
 * The settings with which the agent reaches Vault. The settings hold no secret, because the token and the TLS files are
 * mounted into the pod separately.
 */
export const VaultAccess = z.object({
  address: z.string(),
  /** The path at which the key/value secrets engine is mounted in Vault. */
  backendPath: z.string(),
  /** The version of the key/value engine. If the version is absent, the agent asks Vault for it. */
  kvVersion: z.literal([1, 2]).optional(),
  namespace: z.string().optional(),
  serverName: z.string().optional(),
  skipVerify: z.boolean().optional(),
  /**
   * The settings for Vault's Kubernetes authentication, which uses the pod's service account. If `login` is absent, a
   * token is mounted instead.
   */
  login: z.object({ role: z.string(), mountPath: z.string() }).optional(),
});
export type VaultAccess = z.infer<typeof VaultAccess>;

/**
 * Returns the name in Vault of a data PVC's LUKS key. The key of a PVC that Rook could run has the name that Rook gives
 * it. The names of Spirula's own PVCs, which have dots, repeat from one cluster to the next, so the names of their keys
 * also include the fsid.
 */
export const vaultKeyName = (fsid: string, dataClaim: string): string =>
  dataClaim.includes('.') ? `spirula-luks.${fsid}.${dataClaim}` : rookKeyName(dataClaim);
