import { z } from 'zod';
import { commonStatus } from './conditions.ts';
import { BudgetStatus, Trouble } from './health.ts';
import { apiVersion, type Kind, Metadata, OsdId, Time, verbatim } from './kind.ts';

export const CephSource = z
  .object({
    rookCluster: z.string().max(253).optional().describe('The name of a Rook CephCluster in this namespace.'),
    monitors: z.array(z.string().max(253)).min(1).max(32).optional().describe('Monitor addresses, as host:port.'),
    secretName: z.string().max(253).optional().describe('With monitors: a Secret with the keys userID and userKey.'),
  })
  .meta({
    description: 'How to reach Ceph.',
    'x-kubernetes-validations': [
      {
        rule: 'has(self.rookCluster) ? !has(self.monitors) && !has(self.secretName) : has(self.monitors) && has(self.secretName)',
        message: 'set either rookCluster, or both monitors and secretName',
      },
    ],
  });
export type CephSource = z.infer<typeof CephSource>;

export const OsdClusterSpec = z
  .looseObject({
    ceph: CephSource,
    image: z.string().optional().describe("The Ceph image of the OSDs. Defaults to the Rook cluster's."),
    imagePullPolicy: z.string().optional().describe("The pull policy of that image. Defaults to the Rook cluster's."),
    dataDirHostPath: z
      .string()
      .optional()
      .describe(
        "Where nodes keep OSD directories, sockets and crash reports. Defaults to the Rook cluster's, or /var/lib/rook.",
      ),
    storage: verbatim("Which disks become OSDs: a Rook CephCluster's spec.storage, unchanged."),
    placement: verbatim("Affinities and tolerations, under Rook's keys all, osd and prepareosd."),
    resources: verbatim("Requests and limits, under Rook's keys osd, osd-<class> and prepareosd."),
    network: verbatim("Rook's network settings. Defaults to the Rook cluster's."),
    annotations: verbatim("Pod annotations, under the keys all, osd and prepareosd. Defaults to the Rook cluster's."),
    labels: verbatim("Pod labels, under the keys all, osd and prepareosd. Defaults to the Rook cluster's."),
    priorityClassName: z
      .string()
      .optional()
      .describe("The priority class of OSD pods. Defaults to the Rook cluster's."),
    healthCheck: verbatim("Rook's livenessProbe and startupProbe, under the key osd. Defaults to the Rook cluster's."),
    logCollector: verbatim(
      "Rook's rotation of log files, and the resources of its container. Defaults to the Rook cluster's.",
    ),
    security: verbatim("Rook's cephx, kms and keyRotation. Each defaults to the Rook cluster's."),
    policy: verbatim('Limits and automation. The manual lists its keys under Policy.'),
    suspend: z.boolean().optional().describe('Stops all automation. Running OSDs keep running.'),
    suspendOsds: z.array(OsdId).optional().describe('Stops all automation for these OSDs alone.'),
    maintenance: z
      .array(z.string().max(253))
      .max(1000)
      .optional()
      .describe('Nodes that are to be taken down. status.budget.drains says when each may be.'),
  })
  .meta({ 'x-kubernetes-preserve-unknown-fields': true });
export type OsdClusterSpec = z.infer<typeof OsdClusterSpec>;

export const Finding = z.object({
  path: z.string().describe('The key in the spec.'),
  message: z.string().describe('What is wrong, and the fix.'),
});
export type Finding = z.infer<typeof Finding>;

export const DeviceSetStatus = z.object({
  name: z.string(),
  wanted: z.int(),
  osds: z.int(),
  up: z.int(),
  in: z.int(),
  ...commonStatus,
});
export type DeviceSetStatus = z.infer<typeof DeviceSetStatus>;

export const UpdateStatus = z.object({
  ...commonStatus,
  outdated: z.int().optional().describe('OSDs that have yet to restart with the current settings.'),
  waves: z.int().optional().describe('Waves finished in the running or last update.'),
  lastWaveAt: Time.optional(),
  restarting: z.array(OsdId).optional().describe('The OSDs of the wave that is under way.'),
  paused: z
    .object({ all: z.boolean(), osds: z.array(OsdId) })
    .optional()
    .describe('What was last seen paused. When that is resumed, Deployments that were edited by hand are put back.'),
  keyGeneration: z
    .int()
    .optional()
    .describe("The last generation of cephx keys that every OSD and Spirula's services have reached."),
  checked: z
    .object({ image: z.string(), version: z.string() })
    .optional()
    .describe('The Ceph version in the image that was last tried.'),
});
export type UpdateStatus = z.infer<typeof UpdateStatus>;

export const OsdClusterStatus = z.object({
  ...commonStatus,
  nodes: z.int().optional().describe('Storage nodes.'),
  osds: z.int().optional().describe('OSDs that Spirula runs.'),
  up: z.int().optional().describe('Those that Ceph sees up.'),
  in: z.int().optional().describe('Those that Ceph sees in.'),
  warnings: z.array(Finding).optional().describe('Likely mistakes in the spec; the first 50.'),
  deviceSets: z.array(DeviceSetStatus).optional().describe('Each device set, with its counts and its wait.'),
  image: z.string().optional().describe('The image for new OSDs: the last one on which an OSD has come up.'),
  update: UpdateStatus.optional().describe('The rolling update, with its wait.'),
  budget: BudgetStatus.optional().describe('Which nodes may be drained.'),
  troubles: z.array(Trouble).optional().describe('What is the matter with OSDs; the first 50.'),
  fsid: z.string().optional().describe('The Ceph cluster that last answered.'),
  ceph: z
    .object({
      health: z.string().describe('HEALTH_OK, HEALTH_WARN, HEALTH_ERR, or Unknown when Ceph does not answer.'),
      error: z.string().optional().describe('Why it is Unknown.'),
      checks: z.array(z.string()).optional().describe("The codes of Ceph's health warnings that are not muted."),
      pgsClean: z.boolean().optional(),
      osds: z.int().optional().describe('All its OSDs, whoever runs them.'),
      down: z.array(OsdId).optional().describe('Those that are down; the first 50.'),
      out: z.array(OsdId).optional().describe('Those that are out; the first 50.'),
      versions: z.array(z.string()).optional().describe('The Ceph versions that OSDs run.'),
    })
    .optional()
    .describe('The Ceph cluster as a whole.'),
});
export type OsdClusterStatus = z.infer<typeof OsdClusterStatus>;

const schema = z.object({ metadata: Metadata, spec: OsdClusterSpec, status: OsdClusterStatus.default({}) });
export type OsdCluster = z.infer<typeof schema>;
export const OsdCluster: Kind<OsdCluster> = { apiVersion, kind: 'OsdCluster', plural: 'osdclusters', schema };

/** Returns whether a person has paused Spirula, either for the whole cluster or for the given OSD. */
export function isPaused({ spec }: Pick<OsdCluster, 'spec'>, osd?: number): boolean {
  return spec.suspend === true || (osd !== undefined && (spec.suspendOsds ?? []).includes(osd));
}
