import { agentCommand, agentPaths, type Claims, claimRoles, luksKeyName } from '@spirula/api';
import { hostnameLabel, type Placement, type Resources } from '@spirula/disks';
import { literal, variables } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { includeOwnPods } from './selectors.ts';

export const connectionName = (cluster: string): string => `spirula-${cluster}-connection`;
export const bootstrapName = (cluster: string): string => `spirula-${cluster}-bootstrap`;
export const clusterOverride = 'rook-config-override';

export interface Mount {
  name: string;
  at: string;
  source: object;
  readOnly?: boolean;
}

export function hostFolder(name: string, path: string, at = path): Mount {
  return { name, at, source: { hostPath: { path, type: 'DirectoryOrCreate' } } };
}

export const fromField = (name: string, fieldPath: string): object => ({
  name,
  valueFrom: { fieldRef: { fieldPath } },
});

export function volumesOf(mounts: Mount[]): { volumes: object[]; volumeMounts: object[] } {
  return {
    volumes: mounts.map(({ name, source }) => ({ name, ...source })),
    volumeMounts: mounts.map(({ name, at, readOnly }) => ({ name, mountPath: at, readOnly })),
  };
}

export const nodeDevices: Mount[] = [hostFolder('dev', '/dev'), { ...hostFolder('udev', '/run/udev'), readOnly: true }];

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
  encrypted?: boolean;
  schedulerName?: string;
}

const notReady = ['unschedulable', 'not-ready', 'unreachable'].map((name) => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
}));

/** A pod that runs the agent in the cluster's own Ceph image, with the node's disks. */
export function diskPod({ name: cluster, settings, agentImage }: Scope, pod: DiskPod): object {
  const { claims, hostname } = pod;
  const roles = claimRoles.filter((role) => claims?.[role]);
  const copy: Mount = { name: 'spirula', at: agentPaths.copy, source: { emptyDir: {} } };
  const { volumes, volumeMounts } = volumesOf([
    copy,
    ...nodeDevices,
    // LVM's locks, and the one that keeps prepare Jobs apart, must be the node's.
    hostFolder('lock', '/run/lock'),
    { name: 'connection', at: agentPaths.connection, source: { configMap: { name: connectionName(cluster) } } },
    { name: 'override', at: agentPaths.override, source: { configMap: { name: pod.override, optional: true } } },
    ...(claims && pod.encrypted
      ? [
          {
            name: 'luks',
            at: agentPaths.luksKey,
            source: { secret: { secretName: luksKeyName(claims.data), defaultMode: 0o400 } },
          },
        ]
      : []),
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
        command: pod.command,
        args: pod.args?.map(literal),
        env: [...variables({ DM_DISABLE_UDEV: '1' }), ...pod.env],
        securityContext: { privileged: true, runAsUser: 0 },
        volumeMounts,
      },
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
    automountServiceAccountToken: false,
    priorityClassName: settings.priorityClassName,
    schedulerName: pod.schedulerName,
    nodeSelector: hostname === undefined ? undefined : { [hostnameLabel]: hostname },
    affinity,
    topologySpreadConstraints,
    tolerations: [...tolerations, ...(settings.storage.scheduleAlways ? notReady : [])],
  };
}

/** The user's labels and annotations for one kind of pod, under Spirula's own. */
export function podMetadata(
  { settings }: Scope,
  pod: 'osd' | 'prepareosd',
  labels: object,
  annotations: object,
): { labels: object; annotations: object } {
  return {
    labels: { ...settings.labels.all, ...settings.labels[pod], ...labels },
    annotations: { ...settings.annotations.all, ...settings.annotations[pod], ...annotations },
  };
}
