import { OsdCluster, ownLabels } from '@spirula/api';
import { type Manifest, ownerReference } from '@spirula/kube';
import type { Scope } from '../scope.ts';

/** It goes with its OsdCluster. */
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
      // One node that is down must not hold up the pods of the others.
      updateStrategy: { rollingUpdate: { maxUnavailable: '100%' } },
      template: { metadata: { labels }, spec: pod },
    },
  };
}
