import {
  agentAccount,
  agentCommand,
  agentPaths,
  annotations,
  apps,
  OsdCluster,
  type OsdNode,
  ownLabels,
} from '@spirula/api';
import { placementFor } from '@spirula/disks';
import { type Manifest, ownerReference, variables } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { clusterOverride, diskPod } from './pod.ts';

// Short Jobs that write to no disk.

function job(scope: Scope, name: string, metadata: object, pod: object): Manifest {
  const ownerReferences = [ownerReference(OsdCluster, scope.cluster)];
  return {
    metadata: { name, namespace: scope.namespace, ...metadata, ownerReferences },
    spec: {
      backoffLimit: 0,
      // One that failed stays for a while with its log. It is made again once it has gone.
      ttlSecondsAfterFinished: 60,
      template: { metadata, spec: { ...pod, restartPolicy: 'Never' } },
    },
  };
}

/** Its termination message is the version of Ceph in the image. */
export function imageCheckJob(scope: Scope, name: string, image: string): Manifest {
  const { settings } = scope;
  const { nodeAffinity, tolerations } = placementFor(settings, settings.placement.osd);
  const container = {
    name: 'check',
    image,
    command: ['sh', '-c', 'ceph-osd --version > /dev/termination-log'],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  const pod = { containers: [container], affinity: { nodeAffinity }, tolerations, automountServiceAccountToken: false };
  return job(scope, name, { labels: ownLabels(scope.name, apps.imageCheck) }, pod);
}

/** Runs a verb of the agent on a node, cordoned or not. */
export function errandJob(scope: Scope, name: string, node: OsdNode, hostname: string, verb: string): Manifest {
  const pod = diskPod(scope, {
    name: verb,
    command: agentCommand(agentPaths.copy, verb),
    env: variables({ SPIRULA_NAMESPACE: scope.namespace, SPIRULA_OSD_NODE: node.metadata.name, SPIRULA_JOB: name }),
    mounts: [],
    resources: scope.settings.resources.prepareosd ?? {},
    placement: { tolerations: [{ operator: 'Exists' }] },
    override: clusterOverride,
    hostname,
  });
  const metadata = {
    labels: ownLabels(scope.name, apps.errand),
    annotations: { [annotations.osdNode]: node.metadata.name },
  };
  return job(scope, name, metadata, { ...pod, serviceAccountName: agentAccount, automountServiceAccountToken: true });
}
