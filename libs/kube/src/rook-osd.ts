import { labels, rookApps, rookCephxStatus, rookDeploymentName, rookLabels, StringMap } from '@spirula/api';
import { z } from 'zod';
import type { Kube } from './client.ts';
import { type CephCluster, Deployment } from './kinds.ts';

/** An OSD as its Rook Deployment describes it. Rook keeps no other record of the OSD. */
export interface RookOsd {
  deployment: Deployment;
  id: number;
  uuid?: string;
  /** The hostname label of the OSD's node. A portable OSD has no hostname. */
  hostname?: string;
  deviceSet?: string;
  image?: string;
  env: StringMap;
  resources: { requests: StringMap; limits: StringMap };
  /** The command line of ceph-osd, which is the container's `command` followed by its `args`. */
  words: string[];
}

const words = z.array(z.string()).default([]);
const Amounts = z.object({ requests: StringMap.default({}), limits: StringMap.default({}) }).prefault({});
const Template = z.object({
  nodeSelector: StringMap.default({}),
  containers: z.array(
    z.object({
      name: z.string(),
      image: z.string().optional(),
      command: words,
      args: words,
      resources: Amounts,
      env: z.array(z.object({ name: z.string(), value: z.string().default('') })).default([]),
    }),
  ),
});

export function rookOsdOf(deployment: Deployment): RookOsd {
  const own = deployment.metadata.labels;
  const { nodeSelector, containers } = Template.parse(deployment.spec.template.spec);
  const osd = containers.find(({ name }) => name === 'osd');
  const env = Object.fromEntries((osd?.env ?? []).map(({ name, value }) => [name, value]));
  return {
    deployment,
    id: Number(own[rookLabels.osd]),
    uuid: env.ROOK_OSD_UUID,
    // Rook's operator can be configured to select nodes by a label other than kubernetes.io/hostname.
    hostname: nodeSelector['kubernetes.io/hostname'] ?? Object.values(nodeSelector)[0],
    deviceSet: own[rookLabels.deviceSet],
    image: osd?.image,
    env,
    resources: osd?.resources ?? { requests: {}, limits: {} },
    words: [...(osd?.command ?? []), ...(osd?.args ?? [])],
  };
}

/** Lists all of Rook's OSDs in the namespace, or only the OSDs that have the given ids. */
export async function listRookOsds(kube: Kube, namespace: string, ids?: number[]): Promise<RookOsd[]> {
  const deployments = await kube.list(Deployment, namespace, {
    [labels.app]: rookApps.osd,
    ...(ids && { [rookLabels.osd]: ids.map(String) }),
  });
  return deployments.map(rookOsdOf).toSorted((a, b) => a.id - b.id);
}

/** Returns whether Rook has a Deployment for this OSD, and not merely for an earlier OSD that had the same id. */
export async function isRunByRook(kube: Kube, namespace: string, osd: { id: number; uuid: string }): Promise<boolean> {
  const deployment = await kube.get(Deployment, namespace, rookDeploymentName(osd.id));
  return deployment !== undefined && rookOsdOf(deployment).uuid === osd.uuid;
}

const CephxStatus = z.object({ keyGeneration: z.number().optional() });

/** Returns the generation that Rook has recorded for an OSD's cephx keys. Old releases of Rook record none. */
export function rooksKeyGeneration({ spec }: Deployment): number | undefined {
  return CephxStatus.parse(JSON.parse(spec.template.metadata.annotations[rookCephxStatus] || '{}')).keyGeneration;
}

/**
 * Returns whether Rook is reconciling, has yet to reconcile the last change to its CephCluster, or has failed to
 * reconcile that change and will try again.
 */
export function isUnsettled({ metadata, status }: CephCluster): boolean {
  return (status?.observedGeneration ?? 0) < metadata.generation || status?.phase === 'Progressing';
}
