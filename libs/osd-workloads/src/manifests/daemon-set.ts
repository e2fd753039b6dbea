import { OsdCluster, ownLabels } from '@spirula/api';
import { type Manifest, ownerReference } from '@spirula/kube';
import type { Scope } from '../scope.ts';

/** Returns a DaemonSet that is owned by the OsdCluster, and so is deleted with it. */
export function daemonSet(scope: Scope, name: string, app: string, pod: object): Manifest {
  const labels = ownLabels(scope.name, app);
  return {
    metadata: {
      name,
      namespace: scope.namespace,
      labels,
      ownerReferences: [ownerReference(OsdCluster, scope.cluster)],
    },
    spec: {
      selector: { matchLabels: labels },
      // A node that is down must not hold up the rollout on the other nodes.
      updateStrategy: { rollingUpdate: { maxUnavailable: '100%' } },
      template: { metadata: { labels }, spec: pod },
    },
  };
}
