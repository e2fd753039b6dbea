import type { StringMap, VaultAccess } from '@spirula/api';
import { Cron } from 'croner';
import { z } from 'zod';
import { type Findings, later, readMap } from './reader.ts';
import { flag, text, textMap, whole } from './scalars.ts';

/** How pods reach Vault, and the Secrets that they mount for it. */
export interface Vault {
  access: VaultAccess;
  secrets: { token?: string; caCert?: string; clientCert?: string; clientKey?: string };
}

/** What Rook's `security` means for OSDs. */
export interface Security {
  /** The generation that cephx keys are to have. It is 0 if they are not rotated. */
  keyGeneration: number;
  /** Where the LUKS keys of new claims are kept, if not in Secrets. */
  vault?: Vault;
  /** Why the key management service that the spec names cannot be used. */
  unusableKms?: string;
  /** The cron schedule on which the LUKS keys of claims are rotated. */
  keyRotation?: string;
}

export function readSecurity(raw: unknown, path: string, found: Findings): Security {
  const { cephx, kms, keyRotation } = readMap(raw, path, { cephx: later, kms: later, keyRotation: later }, found);
  const service = readKms(kms, `${path}.kms`, found);
  if (typeof service === 'string') found.warnings.push({ path: `${path}.kms`, message: service });
  return {
    keyGeneration: readKeyGeneration(cephx, `${path}.cephx`, found),
    ...(typeof service === 'string' ? { unusableKms: service } : { vault: service }),
    keyRotation: readSchedule(keyRotation, `${path}.keyRotation`, found),
  };
}

function readKeyGeneration(raw: unknown, path: string, found: Findings): number {
  const { daemon } = readMap(raw, path, { daemon: later }, found, { csi: '', rbdMirrorPeer: '', allowedCiphers: '' });
  const fields = { keyRotationPolicy: z.enum(['Disabled', 'KeyGeneration']), keyGeneration: whole(0) };
  // `keyType` is ignored, since a new key gets the monitors' preferred cipher, which Rook sets from `keyType`.
  const { keyRotationPolicy, keyGeneration = 0 } = readMap(daemon, `${path}.daemon`, fields, found, { keyType: '' });
  return keyRotationPolicy === 'KeyGeneration' ? keyGeneration : 0;
}

/** Returns the schedule's first time after `last`. The schedule is in UTC, unless it starts with TZ= or CRON_TZ=. */
export function nextRotation(schedule: string, last: Date): Date | undefined {
  const [, zone = 'UTC', pattern = ''] = /^(?:(?:CRON_)?TZ=(\S+) +)?(.*)$/.exec(schedule.trim()) ?? [];
  return new Cron(pattern, { timezone: zone }).nextRun(last) ?? undefined;
}

function readSchedule(raw: unknown, path: string, found: Findings): string | undefined {
  const { enabled, schedule = '@weekly' } = readMap(raw, path, { enabled: flag, schedule: text }, found);
  if (!enabled) return undefined;
  try {
    nextRotation(schedule, new Date());
    return schedule;
  } catch {
    const message = `LUKS keys are not rotated, because "${schedule}" is not a schedule. Use cron's five fields, or a name such as @weekly.`;
    found.warnings.push({ path: `${path}.schedule`, message });
    return undefined;
  }
}

/**
 * Reads `security.kms`. A string result says why the key management service cannot be used. That stops only the work
 * that needs the service, so it is not among the spec's errors.
 */
function readKms(raw: unknown, path: string, found: Findings): Vault | string | undefined {
  const values = readMap(raw, path, { connectionDetails: textMap, tokenSecretName: text }, found);
  const details: StringMap = values.connectionDetails ?? {};
  if (Object.keys(details).length === 0) return undefined;
  const detail = (name: string): string | undefined => details[name]?.trim() || undefined;
  const otherwise =
    'To keep the keys of new encrypted claims in Secrets, set spec.security.kms to {} in the OsdCluster.';
  const [provider, address, role] = ['KMS_PROVIDER', 'VAULT_ADDR', 'VAULT_AUTH_KUBERNETES_ROLE'].map(detail);
  if (provider !== 'vault')
    return `KMS_PROVIDER is ${provider ?? 'not set'}, and Spirula can use only vault. ${otherwise}`;
  if (address === undefined || !/^https?:\/\//.test(address) || !URL.canParse(address))
    return 'VAULT_ADDR must be a URL, such as https://vault.example.com:8200.';
  const token = values.tokenSecretName;
  if (token === undefined && (detail('VAULT_AUTH_METHOD') !== 'kubernetes' || role === undefined))
    return 'Set tokenSecretName, or else VAULT_AUTH_METHOD: kubernetes with VAULT_AUTH_KUBERNETES_ROLE.';
  const versions: Record<string, 1 | 2> = { v1: 1, kv: 1, v2: 2, 'kv-v2': 2 };
  return {
    access: {
      address,
      backendPath: (detail('VAULT_BACKEND_PATH') ?? 'secret').replaceAll(/^\/+|\/+$/g, ''),
      kvVersion: versions[detail('VAULT_BACKEND') ?? ''],
      namespace: detail('VAULT_NAMESPACE'),
      serverName: detail('VAULT_TLS_SERVER_NAME'),
      skipVerify: flag.safeParse(detail('VAULT_SKIP_VERIFY')).data,
      login:
        token === undefined && role !== undefined
          ? { role, mountPath: detail('VAULT_AUTH_MOUNT_PATH') ?? 'kubernetes' }
          : undefined,
    },
    secrets: {
      token,
      caCert: detail('VAULT_CACERT'),
      clientCert: detail('VAULT_CLIENT_CERT'),
      clientKey: detail('VAULT_CLIENT_KEY'),
    },
  };
}
