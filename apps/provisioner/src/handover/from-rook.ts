import { type Claims, type OsdRecord, rookAnnotations, rookLabels, type StringMap } from '@spirula/api';
import { type DeviceSet, type Host, hostnameOf, type Settings } from '@spirula/disks';
import type { Claim, RookOsd } from '@spirula/kube';
import { z } from 'zod';
import { tuningFlags } from '../manifests/osd.ts';

/** Those that Spirula sets too, or that concern only where logs go. */
const sameInBoth =
  /^--(foreground|id|fsid|setuser|setgroup|crush-location|osd-crush-initial-weight|ms-learn-addr-from-peer|default-.*)$/;

/** Rook spells Ceph's options with dashes or underscores. */
function flagsOf({ words }: RookOsd): string[] {
  return words
    .filter((word) => /^--./.test(word))
    .map((word) => word.replace(/^[^=]*/, (name) => name.replaceAll('_', '-')));
}

const flagValue = (rook: RookOsd, name: string): string | undefined =>
  flagsOf(rook)
    .find((flag) => flag.startsWith(`--${name}=`))
    ?.slice(name.length + 3);

const isEncrypted = ({ deployment, env }: RookOsd): boolean =>
  deployment.metadata.labels.encrypted === 'true' || env.ROOK_BLOCK_PATH?.includes('-dmcrypt') === true;

function keyGeneration(notes: StringMap): number {
  try {
    return z.object({ keyGeneration: z.number().default(0) }).parse(JSON.parse(notes['cephx-status'] || '{}'))
      .keyGeneration;
  } catch {
    return Infinity;
  }
}

/** The ways in which an OSD would run differently under Spirula, or not at all. */
export function differencesOf(rook: RookOsd, { network }: Settings, set: DeviceSet | undefined): string[] {
  const { deployment, env } = rook;
  const { metadata, spec } = deployment.spec.template;
  const onClaims = rook.deviceSet !== undefined;
  const own = [...network.flags, ...tuningFlags(set)];
  const foreign = flagsOf(rook).filter(
    (flag) => !sameInBoth.test(flag.split('=')[0] ?? '') && !own.includes(flag) && !usual.includes(flag),
  );
  const checks: [boolean, string][] = [
    [
      !rook.uuid || !rook.image || !flagValue(rook, 'crush-location'),
      'its Deployment does not name its uuid, image and CRUSH location',
    ],
    ['k8s.v1.cni.cncf.io/networks' in metadata.annotations, 'it is on Multus networks'],
    [
      (spec.hostNetwork === true) !== network.host,
      `it is on the ${network.host ? 'pod' : 'host'} network, unlike spec.network`,
    ],
    [foreign.length > 0, `it runs with ${foreign.join(' ')}`],
    [onClaims && env.ROOK_CV_MODE !== 'raw', 'it has LVM on a claim'],
    [
      !onClaims && env.ROOK_CV_MODE === 'raw' && Boolean(env.ROOK_METADATA_DEVICE || env.ROOK_WAL_DEVICE),
      'it is raw, with a second device',
    ],
    [
      spec.initContainers.some(({ name }) => name === 'encryption-kms-get-kek'),
      'its key is in a key management service',
    ],
    [
      keyGeneration(metadata.annotations) > 1,
      'Rook has rotated its cephx key, and Spirula starts it with the one on its disk',
    ],
    [Object.values(rookAnnotations).some((key) => key in deployment.metadata.annotations), 'Rook is replacing it'],
  ];
  return checks.filter(([differs]) => differs).map(([, why]) => why);
}

/** Ceph's defaults, which Rook spells out under some settings. */
const usual = ['--ms-bind-ipv4=true', '--ms-bind-ipv6=false'];

/** An OSD's claims among those of its set, which share an index. */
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

/** All of an OSD's record but its disks, which only their labels can tell. Undefined if its claims cannot be found. */
export function recordFromRook(
  rook: RookOsd,
  fsid: string,
  host: Host | undefined,
  ofSet: Claim[],
): OsdRecord | undefined {
  const { id, uuid = '', env, deviceSet, deployment } = rook;
  const onClaims = deviceSet === undefined ? {} : claimsOf(rook, ofSet);
  const [key, value] = env.ROOK_TOPOLOGY_AFFINITY?.split('=') ?? [];
  const weight = flagValue(rook, 'osd-crush-initial-weight');
  return (
    onClaims && {
      id,
      uuid,
      fsid,
      mode: env.ROOK_CV_MODE === 'raw' ? 'raw' : 'lvm',
      encrypted: isEncrypted(rook),
      deviceClass: env.ROOK_OSD_DEVICE_CLASS || deployment.metadata.labels['device-class'] || undefined,
      // Exactly Rook's: any other would move the OSD, and its data.
      location: flagValue(rook, 'crush-location') ?? '',
      initialWeight: weight === undefined ? undefined : Number.parseFloat(weight),
      node: host?.name,
      hostname: host && hostnameOf(host),
      topology: !host && key && value ? { key, value } : undefined,
      deviceSet,
      ...onClaims,
    }
  );
}
