import { OsdOperation, ownLabels } from '@spirula/api';
import { type Manifest, ownerReference } from './client.ts';
import type { Deployment } from './kinds.ts';

export interface OsdJob {
  name: string;
  app: string;
  container: { name: string; command: string[]; env?: object[]; readinessProbe?: object };
  /** Volumes that the OSD's own pod does not have. */
  mounts?: { name: string; at: string; source: object; readOnly?: boolean }[];
  /** How long the Job may run. The default is ten minutes. */
  deadlineSeconds?: number;
  /** How long the pod may go on after it has been evicted or deleted, for work that must not be interrupted. */
  graceSeconds?: number;
  /** Whether the pod gets the OSD's PVCs. If the pod has no PVCs, a dead volume cannot keep it from starting. */
  withClaims: boolean;
  /** The node on which a portable OSD last ran. The pod of any other OSD is already pinned to its node. */
  node?: string;
  /** The agent image to use instead of the one that the OSD was deployed with. */
  agentImage?: string;
  /** The Ceph image to use instead of the OSD's own, which a halted update may have left broken. */
  image?: string;
}

const noProbes = { livenessProbe: undefined, startupProbe: undefined };

/**
 * Returns a Job that runs a stopped OSD's own pod with another command. The pod has the same node, the same view of the
 * disks and, by default, the same Ceph image.
 */
export function osdJob(operation: OsdOperation, deployment: Deployment, job: OsdJob): Manifest {
  const labels = ownLabels(operation.spec.cluster, job.app);
  const { spec } = deployment.spec.template;
  const [osd] = spec.containers;
  const env = [...osd.env, ...(job.container.env ?? [])];
  const { mounts = [] } = job;
  const volumeMounts = [
    osd.volumeMounts ?? [],
    mounts.map(({ name, at, readOnly }) => ({ name, mountPath: at, readOnly })),
  ].flat();
  return {
    metadata: {
      name: job.name,
      namespace: operation.metadata.namespace,
      labels,
      ownerReferences: [ownerReference(OsdOperation, operation)],
    },
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: job.deadlineSeconds ?? 600,
      template: {
        metadata: { labels },
        spec: {
          ...spec,
          initContainers: spec.initContainers.map((install) => ({
            ...install,
            image: job.agentImage ?? install.image,
            resources: {},
            ...(!job.withClaims && { volumeDevices: [] }),
          })),
          containers: [
            {
              ...osd,
              ...job.container,
              image: job.image ?? osd.image,
              env,
              volumeMounts,
              args: [],
              resources: {},
              ...noProbes,
            },
          ],
          volumes: [
            ...spec.volumes.filter(({ persistentVolumeClaim }) => job.withClaims || !persistentVolumeClaim),
            ...mounts.map(({ name, source }) => ({ name, ...source })),
          ],
          restartPolicy: 'Never',
          ...(job.graceSeconds && { terminationGracePeriodSeconds: job.graceSeconds }),
          affinity: spec.nodeSelector || job.node === undefined ? undefined : onNode(job.node),
          topologySpreadConstraints: undefined,
          // The pod tolerates every taint, because disks are often swapped on a cordoned node.
          tolerations: [{ operator: 'Exists' }],
        },
      },
    },
  };
}

function onNode(node: string): object {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }];
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}
