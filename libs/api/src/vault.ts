import { z } from 'zod';
import { rookKeyName } from './rook.ts';

/** How the agent reaches Vault. It holds no secret: a token and TLS files are mounted beside it. */
export const VaultAccess = z.object({
  address: z.string(),
  /** Where the key/value engine is mounted. */
  backendPath: z.string(),
  /** Vault is asked for it if it is absent. */
  kvVersion: z.literal([1, 2]).optional(),
  namespace: z.string().optional(),
  serverName: z.string().optional(),
  skipVerify: z.boolean().optional(),
  /** For Kubernetes authentication with the pod's service account. Without it, a token is mounted. */
  login: z.object({ role: z.string(), mountPath: z.string() }).optional(),
});
export type VaultAccess = z.infer<typeof VaultAccess>;

/**
 * The name in Vault of a claim's key. A claim that Rook could run has Rook's name for it. The names of Spirula's own
 * claims, which have dots, repeat from one cluster to the next, and so their keys also have the fsid.
 */
export const vaultKeyName = (fsid: string, dataClaim: string): string =>
  dataClaim.includes('.') ? `spirula-luks.${fsid}.${dataClaim}` : rookKeyName(dataClaim);
