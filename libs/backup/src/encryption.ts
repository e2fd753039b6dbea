import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from 'node:crypto';
import { StringMap } from '@spirula/api';
import { ConfigMap, type Kube, Secret } from '@spirula/kube';
import { z } from 'zod';
import type { Backup } from './backup.ts';
import type { Rbd } from './rbd.ts';
import { secretOf, type StorageClass } from './storage-class.ts';
import type { Tools } from './tools.ts';
import { isTrue, type Volume } from './volumes.ts';

// A volume that Ceph-CSI encrypts has a LUKS passphrase of its own. With the "metadata" KMS that lies in the image's
// metadata, wrapped with a passphrase from a Secret and with the volume's id. A backup keeps it wrapped.

const dekKey = 'rbd.csi.ceph.com/dek';

const isDefaultKms = (id = ''): boolean => id === '' || id === 'default';

/** What Ceph-CSI needs of an encrypted image's metadata, as JSON. */
export async function csiMetadataOf({ rbd, warn }: Tools, volume: Volume): Promise<string | undefined> {
  if (!isTrue(volume.encrypted)) return undefined;
  const own = Object.entries(await rbd.metadata(volume.image)).filter(([key]) => key.startsWith('rbd.csi.ceph.com/'));
  if (!isDefaultKms(volume.kmsId) && !own.some(([key]) => key === dekKey))
    warn(
      `The passphrase of ${volume.claim} is only in the KMS ${volume.kmsId}, and is not in this backup. Back that KMS up too.`,
    );
  return JSON.stringify(Object.fromEntries(own));
}

export const savedMetadata = ({ csiMetadata = '{}' }: Backup): StringMap => StringMap.parse(JSON.parse(csiMetadata));

export async function setMetadata(rbd: Rbd, spec: string, metadata: StringMap): Promise<void> {
  for (const [key, value] of Object.entries(metadata)) await rbd.run('image-meta set', [spec, key, value]);
}

const bytes = z.string().transform((base64) => Buffer.from(base64, 'base64'));
const Wrapped = z.object({ dek: bytes, nonce: bytes });
const tagBytes = 16;

const keyFor = (passphrase: string, volumeId: string): Buffer =>
  scryptSync(passphrase, volumeId, 32, { N: 32_768, r: 8, p: 1, maxmem: 2 ** 26 });

function unwrap(wrapped: string, passphrase: string, volumeId: string): Buffer | undefined {
  try {
    const { dek, nonce } = Wrapped.parse(JSON.parse(wrapped));
    const cipher = createDecipheriv('aes-256-gcm', keyFor(passphrase, volumeId), nonce).setAuthTag(
      dek.subarray(-tagBytes),
    );
    return Buffer.concat([cipher.update(dek.subarray(0, -tagBytes)), cipher.final()]);
  } catch {
    return undefined;
  }
}

function wrap(plain: Buffer, passphrase: string, volumeId: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', keyFor(passphrase, volumeId), nonce);
  const dek = Buffer.concat([cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  return JSON.stringify({ dek: dek.toString('base64'), nonce: nonce.toString('base64') });
}

const Kms = z.object({
  encryptionKMSType: z.string().optional(),
  KMS_PROVIDER: z.string().optional(),
  secretName: z.string().optional(),
  secretNamespace: z.string().optional(),
});

/** Ceph-CSI and Rook each have a ConfigMap with all entries in one file. Without either, each entry is a key of a third. */
async function kmsNamed(kube: Kube, storageClass: StorageClass, id: string): Promise<z.infer<typeof Kms> | undefined> {
  const namespaces = [/^(.+)\.rbd\.csi/.exec(storageClass.provisioner)?.[1], secretOf(storageClass)?.namespace];
  for (const namespace of new Set(namespaces.filter((one) => one !== undefined))) {
    const read = async (name: string, key: string): Promise<unknown> =>
      JSON.parse((await kube.get(ConfigMap, namespace, name))?.data[key] ?? 'null');
    const entryIn = async (name: string): Promise<unknown> =>
      z.record(z.string(), z.unknown()).safeParse(await read(name, 'config.json')).data?.[id];
    const entry =
      (await entryIn('ceph-csi-encryption-kms-config')) ??
      (await entryIn('rook-ceph-csi-kms-config')) ??
      (await read('csi-kms-connection-details', id));
    if (entry) return Kms.parse(entry);
  }
  return undefined;
}

/** The passphrase with which a "metadata" KMS wraps those of a namespace's volumes. It is undefined for any other KMS. */
async function wrappingPassphrase(
  kube: Kube,
  storageClass: StorageClass,
  id: string,
  tenant: string,
): Promise<string | undefined> {
  const kms = await kmsNamed(kube, storageClass, id);
  if (!kms || (kms.encryptionKMSType ?? kms.KMS_PROVIDER) !== 'metadata') return undefined;
  const secret =
    kms.secretName === undefined
      ? secretOf(storageClass)
      : { name: kms.secretName, namespace: kms.secretNamespace ?? tenant };
  return secret && (await kube.get(Secret, secret.namespace, secret.name))?.data.encryptionPassphrase;
}

/**
 * Returns a function that gives the metadata with which Ceph-CSI opens the backup's bytes as the volume with a new id.
 * Throws if a claim of that class in that namespace could not open them.
 */
export async function planEncryption(
  kube: Kube,
  backup: Backup,
  storageClass: StorageClass,
  namespace: string,
): Promise<(volumeId: string) => StringMap> {
  const { name } = storageClass.metadata;
  const { encrypted, encryptionKMSID: kmsId = '' } = storageClass.parameters;
  if (isTrue(encrypted) !== isTrue(backup.encrypted))
    throw new Error(
      `The backup is of a volume that was ${isTrue(encrypted) ? 'not ' : ''}encrypted, unlike those of the StorageClass ${name}. Name another with --storage-class.`,
    );
  if (!isTrue(encrypted)) return () => ({});

  const [had, has] = [backup.encryptionType, storageClass.parameters.encryptionType].map((type) => type ?? 'block');
  if (had !== has)
    throw new Error(
      `The backup's encryptionType is ${had}, and that of the StorageClass ${name} is ${has}. Name another with --storage-class.`,
    );

  const metadata = savedMetadata(backup);
  const wrapped = metadata[dekKey];
  if (wrapped === undefined) {
    // With fscrypt, a "metadata" KMS wraps nothing, and gives every volume the passphrase in its Secret.
    const isSameKms = had === 'file' && backup.kmsId === kmsId;
    if (isSameKms && (await wrappingPassphrase(kube, storageClass, kmsId, namespace)) !== undefined)
      return () => metadata;
    // Under the default KMS every volume has the passphrase in its class's Secret.
    if (backup.csiMetadata !== undefined && isDefaultKms(backup.kmsId) && isDefaultKms(kmsId)) return () => metadata;
    throw new Error(
      "This backup does not hold its volume's passphrase, so Ceph-CSI could not open it. Restore it with --to-image.",
    );
  }
  const passphrase = await wrappingPassphrase(kube, storageClass, kmsId, namespace);
  if (passphrase === undefined)
    throw new Error(
      `The StorageClass ${name} needs a KMS of the type "metadata", whose Secret has an encryptionPassphrase. Restore that Secret, or name another class with --storage-class.`,
    );
  const former = await wrappingPassphrase(kube, storageClass, backup.kmsId ?? '', backup.claim.split('/')[0] ?? '');
  const [plain] = [passphrase, former ?? passphrase].flatMap(
    (one) => unwrap(wrapped, one, backup.volumeId ?? '') ?? [],
  );
  if (!plain)
    throw new Error(
      `The encryptionPassphrase of the KMS ${backup.kmsId} is not the one that the volume had. Put the old one back in its Secret.`,
    );
  return (volumeId) => ({ ...metadata, [dekKey]: wrap(plain, passphrase, volumeId) });
}
