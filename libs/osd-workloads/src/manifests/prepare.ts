import {
  agentAccount,
  agentCommand,
  agentPaths,
  annotations,
  apps,
  type Claims,
  type ClaimTask,
  labels,
  labelValue,
  OsdCluster,
  type OsdNode,
  ownLabels,
} from '@spirula/api';
import { placementFor } from '@spirula/disks';
import { type Manifest, ownerReference, variables } from '@spirula/kube';
import type { DeviceSet } from '@spirula/storage-spec';
import type { Scope } from '../scope.ts';
import { keyAccessFor, secretMount } from './keys.ts';
import { nodeRoot } from './mounts.ts';
import { bootstrapName, clusterOverride, type DiskPod, diskPod, podMetadata } from './pod.ts';

function prepareJob(
  scope: Scope,
  name: string,
  own: { labels: object; annotations: object; spec: object },
  pod: Omit<DiskPod, 'name' | 'resources'>,
): Manifest {
  const metadata = podMetadata(
    scope,
    'prepareosd',
    { ...ownLabels(scope.name, apps.prepare), ...own.labels },
    own.annotations,
  );
  const spec = diskPod(scope, {
    ...pod,
    name: 'prepare',
    mounts: [secretMount('bootstrap', agentPaths.bootstrapKey, bootstrapName(scope.name)), ...pod.mounts],
    resources: scope.settings.resources.prepareosd ?? {},
  });
  return {
    metadata: {
      name,
      namespace: scope.namespace,
      ...metadata,
      ownerReferences: [ownerReference(OsdCluster, scope.cluster)],
    },
    spec: {
      // Kubernetes must not retry the pod. A retry is a new Job, with new uuids, after the first has been undone.
      backoffLimit: 0,
      ttlSecondsAfterFinished: 86_400,
      template: { metadata, spec: { ...spec, restartPolicy: 'Never', ...own.spec } },
    },
  };
}

export function nodePrepareJob(
  scope: Scope,
  name: string,
  node: OsdNode,
  hostname: string,
  override: string,
): Manifest {
  const { settings } = scope;
  const own = {
    labels: { [labels.node]: labelValue(node.spec.node) },
    annotations: { [annotations.osdNode]: node.metadata.name },
    spec: { serviceAccountName: agentAccount, automountServiceAccountToken: true },
  };
  return prepareJob(scope, name, own, {
    // The lock lets only one prepare run on a node at a time, whichever cluster it is for, so that a disk cannot change
    // between the check and the write.
    command: ['flock', '--no-fork', agentPaths.diskLock, ...agentCommand(agentPaths.copy, 'prepare')],
    env: variables({ SPIRULA_NAMESPACE: scope.namespace, SPIRULA_OSD_NODE: node.metadata.name, SPIRULA_JOB: name }),
    // The Job gets the OSDs' tolerations, because it must be able to run wherever an OSD can.
    placement: placementFor(
      settings,
      { tolerations: settings.placement.osd.tolerations },
      settings.placement.prepareosd,
    ),
    override,
    hostname,
    mounts: node.status.prepare?.localVolumes ? [nodeRoot] : [],
  });
}

export function claimPrepareJob(scope: Scope, name: string, set: DeviceSet, claims: Claims, task: ClaimTask): Manifest {
  const own = { labels: { [labels.deviceSet]: labelValue(set.name) }, annotations: {}, spec: {} };
  return prepareJob(scope, name, own, {
    command: agentCommand(agentPaths.copy, 'prepare-claims'),
    env: variables({ SPIRULA_TASK: JSON.stringify(task) }),
    placement: placementFor(scope.settings, set.preparePlacement),
    override: clusterOverride,
    mounts: [],
    claims,
    keys: keyAccessFor(scope.settings.security.vault, claims.data, task),
    schedulerName: set.schedulerName,
  });
}
