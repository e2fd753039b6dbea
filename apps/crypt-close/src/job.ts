import { agentCommand, agentPaths, apps, closeJobName, OsdOperation, ownLabels, type Subject } from '@spirula/api';
import { type Deployment, type Manifest, ownerReference } from '@spirula/kube';

/** The OSD's own pod with another command: the same node, image, tolerations and view of the disks. */
export function closeJob(operation: OsdOperation, subject: Subject, deployment: Deployment): Manifest {
  const labels = ownLabels(operation.spec.cluster, apps.cryptClose);
  const { spec } = deployment.spec.template;
  const container = {
    ...spec.containers[0],
    name: 'close',
    command: agentCommand(agentPaths.copy, 'close'),
    args: [],
    resources: {},
  };
  return {
    metadata: {
      name: closeJobName(subject.id, operation.metadata.uid),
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
          containers: [container],
          restartPolicy: 'Never',
          affinity: undefined,
          topologySpreadConstraints: undefined,
          // Disks are often swapped on a cordoned node.
          tolerations: [{ operator: 'Exists' }],
        },
      },
    },
  };
}
