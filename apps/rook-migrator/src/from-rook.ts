import { type Claims, type OsdRecord, rookKeyName, rookLabels } from '@spirula/api';
import { type Host, hostnameOf } from '@spirula/disks';
import type { Claim, RookOsd } from '@spirula/kube';

/** Returns the flags of a Rook OSD, with dashes in their names. Rook spells them with dashes or underscores. */
export function flagsOf({ words }: RookOsd): string[] {
  return words
    .filter((word) => /^--./.test(word))
    .map((word) => word.replace(/^[^=]*/, (name) => name.replaceAll('_', '-')));
}

export const flagValue = (rook: RookOsd, name: string): string | undefined =>
  flagsOf(rook)
    .find((flag) => flag.startsWith(`--${name}=`))
    ?.slice(name.length + 3);

export const isEncrypted = ({ deployment, env }: RookOsd): boolean =>
  deployment.metadata.labels.encrypted === 'true' || env.ROOK_BLOCK_PATH?.includes('-dmcrypt') === true;

export const hasKeyInKms = ({ deployment }: RookOsd): boolean =>
  deployment.spec.template.spec.initContainers.some(({ name }) => name === 'encryption-kms-get-kek');

/**
 * Returns the device-mapper name of an LVM OSD on a PVC, derived from its path /dev/GROUP/VOLUME. The result is
 * undefined if the PVC is itself a logical volume.
 */
function volumesOnClaim({ env }: RookOsd): string[] | undefined {
  const [, ...names] =
    /^\/dev\/(?!mapper\/)([^/]+)\/([^/]+)$/.exec(env.ROOK_BLOCK_PATH ?? env.ROOK_LV_PATH ?? '') ?? [];
  return names.length > 0 ? [names.map((name) => name.replaceAll('-', '--')).join('-')] : undefined;
}

/** Finds an OSD's PVCs among those of its device set. The PVCs of one OSD share a set index. */
function claimsOf({ deployment }: RookOsd, ofSet: Claim[]): { claims: Claims; setIndex: number } | undefined {
  const data = ofSet.find(({ metadata }) => metadata.name === deployment.metadata.labels[rookLabels.claim]);
  const index = data?.metadata.labels[rookLabels.setIndex];
  if (!data || index === undefined) return undefined;
  const inRole = (role: string): string | undefined =>
    ofSet.find(
      ({ metadata }) =>
        metadata.name !== data.metadata.name && metadata.labels[rookLabels.claimId]?.endsWith(`-${role}-${index}`),
    )?.metadata.name;
  return {
    claims: { data: data.metadata.name, metadata: inRole('metadata'), wal: inRole('wal') },
    setIndex: Number(index),
  };
}

/**
 * Builds the record of a Rook OSD, except for its disks, which only the labels on the disks can identify. Returns
 * undefined if the OSD's PVCs cannot be found.
 */
export function recordFromRook(
  rook: RookOsd,
  fsid: string,
  host: Host | undefined,
  ofSet: Claim[],
): OsdRecord | undefined {
  const { id, uuid = '', env, deviceSet, deployment } = rook;
  const onClaims = deviceSet === undefined ? {} : claimsOf(rook, ofSet);
  const [key, value] = env.ROOK_TOPOLOGY_AFFINITY?.split('=') ?? [];
  const mode = env.ROOK_CV_MODE === 'raw' ? 'raw' : 'lvm';
  const claim = deployment.metadata.labels[rookLabels.claim];
  const weight = flagValue(rook, 'osd-crush-initial-weight');
  return (
    onClaims && {
      id,
      uuid,
      fsid,
      mode,
      encrypted: isEncrypted(rook),
      deviceClass: env.ROOK_OSD_DEVICE_CLASS || deployment.metadata.labels['device-class'] || undefined,
      // The CRUSH location must be exactly Rook's. Any other location would move the OSD, and so its data.
      location: flagValue(rook, 'crush-location') ?? '',
      initialWeight: weight === undefined ? undefined : Number.parseFloat(weight),
      node: host?.name,
      hostname: host && hostnameOf(host),
      topology: !host && key && value ? { key, value } : undefined,
      deviceSet,
      ...onClaims,
      vaultKey: claim !== undefined && hasKeyInKms(rook) ? rookKeyName(claim) : undefined,
      volumes: claim !== undefined && mode === 'lvm' ? volumesOnClaim(rook) : undefined,
    }
  );
}
