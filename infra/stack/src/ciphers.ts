import type { Finding } from '@spirula/api';
import { compareVersions, knowsNewCipher, parseVersion, type Version } from '@spirula/ceph/version';
import { dig } from '@spirula/storage-spec';
import type { Part } from './parts.ts';
import type { Cluster } from './stack.ts';

// Ceph 19.2.6 and 20.2.4 brought the cephx cipher aes256k. Their monitors refuse the keys that an older Rook makes, and
// Linux before 7.0 cannot map a volume with a key of the new kind.

/** The version in an image's tag, if the tag is an exact one. */
function versionOfImage(image: string): Version | undefined {
  return parseVersion(/:v?([^:/]+)$/.exec(image.replace(/@.*/, ''))?.[1] ?? '');
}

/** The version of Rook that will run, if the stack shows it. `released` is the operator's image in its manifests. */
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

/** Refuses a Ceph whose first monitor would not accept the operator's keys. */
export function checkCiphers(cluster: Cluster, rook: Version | undefined): Finding[] {
  if (!rook || rookKnowsNewCipher(rook) || !cephKnowsNewCipher(cluster)) return [];
  const message = `The monitors of ${cluster.image} refuse the keys that Rook v${rook.join('.')} makes. Give the Operator v1.19.9, v1.20.5 or a later patch or release.`;
  return [{ path: `${cluster.at}: image`, message }];
}

/**
 * The part of a CephCluster's spec that gives Ceph-CSI keys which every kernel can use, as Rook's own chart does.
 * It is left out where Rook's CRD may lack the field, where the cluster forbids such keys, and where Rook rotates
 * Ceph-CSI's keys, because a change of their type would then replace the keys in use.
 */
export function csiKeyDefaults(cluster: Cluster, rook: Version | undefined): Record<string, unknown> {
  const cephx = dig(cluster.rook, 'security', 'cephx');
  const allowed = dig(cephx, 'allowedCiphers');
  const supported = rook ? rookKnowsNewCipher(rook) : cephKnowsNewCipher(cluster);
  const forbidden = Array.isArray(allowed) && !allowed.includes('aes');
  const rotated = dig(cephx, 'csi', 'keyRotationPolicy') === 'KeyGeneration';
  return supported && !forbidden && !rotated ? { security: { cephx: { csi: { keyType: 'aes' } } } } : {};
}
