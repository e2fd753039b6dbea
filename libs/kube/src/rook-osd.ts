import { labels, rookApps, rookDeploymentName, rookLabels, StringMap } from '@spirula/api';
import { z } from 'zod';
import type { Kube } from './client.ts';
import { Deployment } from './kinds.ts';

/** What one of Rook's Deployments says of its OSD. Rook has no other record of it. */
export interface RookOsd {
  deployment: Deployment;
  id: number;
  uuid?: string;
  /** Absent for a portable OSD. */
  hostname?: string;
  deviceSet?: string;
  image?: string;
  env: StringMap;
  resources: { requests: StringMap; limits: StringMap };
  /** Those of ceph-osd, whether the pod has them as its command or its arguments. */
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
    // The operator can be told to use another label than the hostname's.
    hostname: nodeSelector['kubernetes.io/hostname'] ?? Object.values(nodeSelector)[0],
    deviceSet: own[rookLabels.deviceSet],
    image: osd?.image,
    env,
    resources: osd?.resources ?? { requests: {}, limits: {} },
    words: [...(osd?.command ?? []), ...(osd?.args ?? [])],
  };
}

/** All of them, or those with these ids. */
export async function listRookOsds(kube: Kube, namespace: string, ids?: number[]): Promise<RookOsd[]> {
  const deployments = await kube.list(Deployment, namespace, {
    [labels.app]: rookApps.osd,
    ...(ids && { [rookLabels.osd]: ids.map(String) }),
  });
  return deployments.map(rookOsdOf).toSorted((a, b) => a.id - b.id);
}

/** Whether Rook has a Deployment for this very OSD, and not for an earlier one with its id. */
export async function isRunByRook(kube: Kube, namespace: string, osd: { id: number; uuid: string }): Promise<boolean> {
  const deployment = await kube.get(Deployment, namespace, rookDeploymentName(osd.id));
  return deployment !== undefined && rookOsdOf(deployment).uuid === osd.uuid;
}
