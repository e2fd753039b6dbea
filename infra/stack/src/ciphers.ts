import type { Finding } from '@spirula/api';
import { compareVersions, knowsNewCipher, parseVersion, type Version } from '@spirula/ceph/version';
import { dig } from '@spirula/storage-spec';
import type { Part } from './parts.ts';
import type { Cluster } from './stack.ts';

// Ceph 19.2.6 and 20.2.4 introduced the cephx cipher aes256k. The monitors of those versions refuse the keys that an
// older Rook makes, and Linux before 7.0 cannot map a volume with an aes256k key.

/** Returns the version in an image's tag, or undefined if the tag is not an exact version. */
function versionOfImage(image: string): Version | undefined {
  return parseVersion(/:v?([^:/]+)$/.exec(image.replace(/@.*/, ''))?.[1] ?? '');
}

/**
 * Returns the version of Rook that will run, if the stack shows that version. `released` is the operator's image in
 * Rook's release manifests.
 */
export function rookVersionOf(operator: Part<'Operator'> | undefined, released?: string): Version | undefined {
  const image = operator?.image ?? released;
  if (image !== undefined) return versionOfImage(image);
  return parseVersion(operator?.helm?.version.replace(/^v/, '') ?? '');
}

const rookKnowsNewCipher = (rook: Version): boolean =>
  compareVersions(rook, rook[1] === 19 ? [1, 19, 9] : [1, 20, 5]) >= 0;

function cephKnowsNewCipher({ image }: Cluster): boolean {
  const version = versionOfImage(image);
  return version !== undefined && knowsNewCipher(version);
}

/** Refuses a Ceph image whose first monitor would not accept the keys that Rook's operator makes. */
export function checkCiphers(cluster: Cluster, rook: Version | undefined): Finding[] {
  if (!rook || rookKnowsNewCipher(rook) || !cephKnowsNewCipher(cluster)) return [];
  const message = `The monitors of ${cluster.image} refuse the keys that Rook v${rook.join('.')} makes. Give the Operator v1.19.9, v1.20.5 or a later patch or release.`;
  return [{ path: `${cluster.at}: image`, message }];
}

/**
 * Returns the part of a CephCluster's spec that gives Ceph-CSI keys which every kernel can use, as Rook's own chart
 * does. The result is empty where Rook's CRD may lack the field, where the cluster forbids such keys, and where Rook
 * rotates Ceph-CSI's keys, because a change of the key type would then replace the keys in use.
 */
export function csiKeyDefaults(cluster: Cluster, rook: Version | undefined): Record<string, unknown> {
  const cephx = dig(cluster.rook, 'security', 'cephx');
  const allowed = dig(cephx, 'allowedCiphers');
  const supported = rook ? rookKnowsNewCipher(rook) : cephKnowsNewCipher(cluster);
  const forbidden = Array.isArray(allowed) && !allowed.includes('aes');
  const rotated = dig(cephx, 'csi', 'keyRotationPolicy') === 'KeyGeneration';
  return supported && !forbidden && !rotated ? { security: { cephx: { csi: { keyType: 'aes' } } } } : {};
}
