import { OsdOperation, ownLabels } from '@spirula/api';
import { type Manifest, ownerReference } from './client.ts';
import type { Deployment } from './kinds.ts';

export interface OsdJob {
  name: string;
  app: string;
  container: { name: string; command: string[]; env?: object[] };
  /** Without them, a volume that is dead cannot keep the pod from starting. */
  withClaims: boolean;
  /** Where a portable OSD last ran. Any other is bound to its node already. */
  node?: string;
  /** Instead of the agent that the OSD was deployed with. */
  agentImage?: string;
  /** Instead of its Ceph image, which a halted update may have left broken. */
  image?: string;
}

const noProbes = { livenessProbe: undefined, startupProbe: undefined };

/** A stopped OSD's own pod with another command: the same node, Ceph image and view of the disks. */
export function osdJob(operation: OsdOperation, deployment: Deployment, job: OsdJob): Manifest {
  const labels = ownLabels(operation.spec.cluster, job.app);
  const { spec } = deployment.spec.template;
  const [osd] = spec.containers;
  const env = [...osd.env, ...(job.container.env ?? [])];
  return {
    metadata: {
      name: job.name,
      namespace: operation.metadata.namespace,
      labels,
      ownerReferences: [ownerReference(OsdOperation, operation)],
    },
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: 600,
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
            { ...osd, ...job.container, image: job.image ?? osd.image, env, args: [], resources: {}, ...noProbes },
          ],
          volumes: spec.volumes.filter(({ persistentVolumeClaim }) => job.withClaims || !persistentVolumeClaim),
          restartPolicy: 'Never',
          affinity: spec.nodeSelector || job.node === undefined ? undefined : onNode(job.node),
          topologySpreadConstraints: undefined,
          // Disks are often swapped on a cordoned node.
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
