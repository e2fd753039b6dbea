import { agentCommand, agentPaths, apps, type DiskTask, OsdOperation, ownLabels } from '@spirula/api';
import { type Manifest, ownerReference, variables } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { nodeRoot } from './mounts.ts';
import { clusterOverride, diskPod } from './pod.ts';

/** Returns a Job that reads one disk of a node, and erases it if the task says so. It runs on a cordoned node too. */
export function diskTaskJob(
  scope: Scope,
  name: string,
  operation: OsdOperation,
  hostname: string,
  task: DiskTask,
): Manifest {
  const pod = diskPod(scope, {
    name: 'disk',
    command: ['flock', '--no-fork', agentPaths.diskLock, ...agentCommand(agentPaths.copy, 'wipe-disk')],
    env: variables({ SPIRULA_TASK: JSON.stringify(task) }),
    mounts: [nodeRoot],
    resources: {},
    placement: { tolerations: [{ operator: 'Exists' }] },
    override: clusterOverride,
    hostname,
  });
  const labels = ownLabels(scope.name, apps.maintenance);
  return {
    metadata: { name, namespace: scope.namespace, labels, ownerReferences: [ownerReference(OsdOperation, operation)] },
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: 600,
      ttlSecondsAfterFinished: 60,
      template: { metadata: { labels }, spec: { ...pod, restartPolicy: 'Never' } },
    },
  };
}
