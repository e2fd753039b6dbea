import { agentCommand, agentPaths, type Claims, claimRoles, rookEnvOverride } from '@spirula/api';
import { hostnameLabel } from '@spirula/disks';
import { literal, variables } from '@spirula/kube';
import { attachmentsOf, multusAnnotation, type Placement, type Resources } from '@spirula/storage-spec';
import type { PodScope } from '../scope.ts';
import { type KeyAccess, noKeys } from './keys.ts';
import { hostFolder, type Mount, nodeDevices, volumesOf } from './mounts.ts';
import { includeOwnPods } from './selectors.ts';

export const connectionName = (cluster: string): string => `spirula-${cluster}-connection`;
export const bootstrapName = (cluster: string): string => `spirula-${cluster}-bootstrap`;
export const clusterOverride = 'rook-config-override';

export const fromField = (name: string, fieldPath: string): object => ({
  name,
  valueFrom: { fieldRef: { fieldPath } },
});

export interface DiskPod {
  name: string;
  command: string[];
  args?: string[];
  env: object[];
  mounts: Mount[];
  resources: Resources;
  placement: Placement;
  /** The ConfigMap with the user's own Ceph settings. */
  override: string;
  hostname?: string;
  claims?: Claims;
  keys?: KeyAccess;
  schedulerName?: string;
  /** Extra fields for the main container. */
  container?: object;
  sidecars?: object[];
}

export interface DiskPodSpec {
  tolerations: { key?: string }[];
  [field: string]: unknown;
}

const notReady = ['unschedulable', 'not-ready', 'unreachable'].map((name) => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
}));

/** Returns the spec of a pod that runs the agent in the cluster's own Ceph image, with access to the node's disks. */
export function diskPod({ name: cluster, settings, agentImage, podAccess }: PodScope, pod: DiskPod): DiskPodSpec {
  const { claims, hostname, keys = noKeys } = pod;
  const roles = claimRoles.filter((role) => claims?.[role]);
  const copy: Mount = { name: 'spirula', at: agentPaths.copy, source: { emptyDir: {} } };
  const { volumes, volumeMounts } = volumesOf([
    copy,
    ...nodeDevices,
    // LVM's lock files, and the lock that serialises prepare Jobs, must be shared by everything on the node.
    hostFolder('lock', '/run/lock'),
    { name: 'connection', at: agentPaths.connection, source: { configMap: { name: connectionName(cluster) } } },
    { name: 'override', at: agentPaths.override, source: { configMap: { name: pod.override, optional: true } } },
    ...keys.mounts,
    ...pod.mounts,
  ]);
  const { tolerations = [], topologySpreadConstraints, ...affinity } = includeOwnPods(pod.placement);
  const both = { resources: pod.resources, terminationMessagePath: agentPaths.lastWords };
  return {
    initContainers: [
      {
        ...both,
        name: 'install',
        image: agentImage,
        command: agentCommand(agentPaths.home, 'install'),
        volumeMounts: volumesOf([copy]).volumeMounts,
        volumeDevices: roles.map((role) => ({ name: role, devicePath: `${agentPaths.claims}/${role}` })),
      },
    ],
    containers: [
      {
        ...both,
        name: pod.name,
        image: settings.image,
        imagePullPolicy: settings.imagePullPolicy,
        command: pod.command,
        args: pod.args?.map(literal),
        env: [...variables({ DM_DISABLE_UDEV: '1' }), ...keys.env, ...pod.env],
        envFrom: [{ configMapRef: { name: rookEnvOverride, optional: true } }],
        securityContext: { privileged: true, runAsUser: 0 },
        volumeMounts,
        ...pod.container,
      },
      ...(pod.sidecars ?? []),
    ],
    volumes: [
      ...volumes,
      ...roles.map((role) => ({ name: role, persistentVolumeClaim: { claimName: claims?.[role] } })),
    ],
    // Device-mapper's tools talk to the node through System V semaphores.
    hostIPC: true,
    hostNetwork: settings.network.host,
    dnsPolicy: settings.network.host ? 'ClusterFirstWithHostNet' : 'ClusterFirst',
    enableServiceLinks: false,
    ...podAccess,
    automountServiceAccountToken: keys.needsToken,
    priorityClassName: settings.priorityClassName,
    schedulerName: pod.schedulerName,
    nodeSelector: hostname === undefined ? undefined : { [hostnameLabel]: hostname },
    affinity,
    topologySpreadConstraints,
    tolerations: [...tolerations, ...(settings.storage.scheduleAlways ? notReady : [])],
  };
}

/** Returns the annotation that attaches a pod to the cluster's Multus networks, if the cluster has any. */
export function networksFor({ settings }: PodScope, pod: 'osd' | 'prepareosd'): object {
  const attachments = attachmentsOf(settings.network, pod);
  return attachments.length > 0 ? { [multusAnnotation]: JSON.stringify(attachments) } : {};
}

/** Merges the user's labels and annotations for one kind of pod with Spirula's own, which take precedence. */
export function podMetadata(
  scope: PodScope,
  pod: 'osd' | 'prepareosd',
  labels: object,
  annotations: object,
): { labels: object; annotations: object } {
  const { settings } = scope;
  return {
    labels: { ...settings.labels.all, ...settings.labels[pod], ...labels },
    annotations: {
      ...settings.annotations.all,
      ...settings.annotations[pod],
      ...networksFor(scope, pod),
      ...annotations,
    },
  };
}
