import { type OsdRecord, rookAnnotations } from '@spirula/api';
import type { RookOsd } from '@spirula/kube';
import { resourcesOf, setOf, tuningFlags } from '@spirula/osd-workloads';
import { Attachment, attachmentsOf, multusAnnotation, type Settings } from '@spirula/storage-spec';
import { z } from 'zod';
import { flagsOf, flagValue, hasKeyInKms } from '../from-rook.ts';

/** A way in which an OSD would run differently under Spirula, or not at all. */
export interface Difference {
  /** A clause that completes the sentence "osd.3 cannot be adopted, because". */
  cause: string;
  fix: string;
}

/** The advice for an OSD that cannot be adopted as it is. */
export const makeAnew =
  "Leave it with Rook, or remove it by Rook's steps and wipe its disk, so that Spirula makes a new OSD there.";

export const letRookUpdate = 'Put it back in the CephCluster, and let a current Rook update it first.';

/** Matches the ceph-osd flags that Spirula sets too, or that only decide where logs go. */
const sameInBoth =
  /^--(foreground|id|fsid|setuser|setgroup|crush-location|osd-crush-initial-weight|ms-learn-addr-from-peer|default-.*)$/;

/** These flags are Ceph's defaults, which Rook spells out under some settings. */
const usual = ['--ms-bind-ipv4=true', '--ms-bind-ipv6=false'];

/**
 * Returns the names of the Multus networks that a pod's annotation asks for. Rook writes the annotation as JSON, and a
 * person may write it as a comma-separated list.
 */
function networksIn(annotation: string | undefined, namespace: string): string {
  if (!annotation?.startsWith('[')) return annotation ?? '';
  return namesOf(z.array(Attachment).parse(JSON.parse(annotation)), namespace);
}

const namesOf = (attachments: Attachment[], own: string): string =>
  attachments.map(({ name, namespace = own }) => `${namespace}/${name}`).join(', ');

/**
 * Returns the requests and limits that Rook's pod has and Spirula's pod would lack entirely. A different amount is the
 * admin's choice, and is not reported.
 */
function lostResources({ resources }: RookOsd, settings: Settings, record: OsdRecord): string[] {
  const { requests, limits } = resourcesOf(settings, record);
  // Kubernetes uses the limit as the request for a resource that has no request.
  const kept = { requests: { ...limits, ...requests }, limits: { ...limits } };
  return (['requests', 'limits'] as const).flatMap((kind) =>
    Object.keys(resources[kind]).flatMap((name) => (name in kept[kind] ? [] : [`${kind}.${name}`])),
  );
}

export function differencesOf(rook: RookOsd, settings: Settings, record: OsdRecord): Difference[] {
  const { deployment, env } = rook;
  const { network, security } = settings;
  const { namespace } = deployment.metadata;
  const { metadata, spec } = deployment.spec.template;
  const own = [...network.flags, ...tuningFlags(setOf(settings, record))];
  const foreign = flagsOf(rook).filter(
    (flag) => !sameInBoth.test(flag.split('=')[0] ?? '') && !own.includes(flag) && !usual.includes(flag),
  );
  const networks = networksIn(metadata.annotations[multusAnnotation], namespace);
  const wantedNetworks = network.multus
    ? namesOf(attachmentsOf(network, 'osd'), namespace)
    : networksIn({ ...settings.annotations.all, ...settings.annotations.osd }[multusAnnotation], namespace);
  const lost = lostResources(rook, settings, record);
  const sameNetwork = "Remove spec.network from the OsdCluster, so that it follows the CephCluster's.";
  const checks: [boolean, string, string][] = [
    [
      !rook.uuid || !rook.image || !flagValue(rook, 'crush-location'),
      'its Deployment does not name its uuid, image and CRUSH location',
      letRookUpdate,
    ],
    [
      networks !== wantedNetworks,
      `its Multus networks are ${networks || 'none'}, not ${wantedNetworks || 'none'}`,
      sameNetwork,
    ],
    [
      (spec.hostNetwork === true) !== network.host,
      `it is on the ${network.host ? 'pod' : 'host'} network, unlike spec.network`,
      network.host ? sameNetwork : 'Set spec.network.provider to host in the OsdCluster.',
    ],
    [
      foreign.length > 0,
      `it runs with ${foreign.join(' ')}`,
      "Give the OsdCluster the CephCluster's network and the device set's tuning. An OSD of a multi-cluster service must stay with Rook.",
    ],
    [
      lost.length > 0,
      `it would lose its ${lost.join(', ')}`,
      'Copy resources from the CephCluster to the OsdCluster: "spirula import" prints them.',
    ],
    [
      !record.claims && record.mode === 'raw' && Boolean(env.ROOK_METADATA_DEVICE || env.ROOK_WAL_DEVICE),
      "it is a raw OSD with a second device on a node's own disks",
      makeAnew,
    ],
    [
      hasKeyInKms(rook) && !security.vault,
      'its key is in a key management service that Spirula cannot use',
      security.unusableKms === undefined
        ? "Remove spec.security.kms from the OsdCluster, so that it follows the CephCluster's."
        : `${security.unusableKms} ${makeAnew}`,
    ],
    [
      Object.values(rookAnnotations).some((key) => key in deployment.metadata.annotations),
      'Rook is replacing it',
      'Let that finish first.',
    ],
  ];
  return checks.filter(([differs]) => differs).map(([, cause, fix]) => ({ cause, fix }));
}
