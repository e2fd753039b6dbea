import {
  agentAccount,
  agentCommand,
  agentPaths,
  annotations,
  apps,
  labels,
  labelValue,
  OsdCluster,
  type OsdNode,
  ownLabels,
} from '@spirula/api';
import { placementFor, requiring } from '@spirula/disks';
import { type Manifest, ownerReference, variables } from '@spirula/kube';
import type { Resources } from '@spirula/storage-spec';
import type { Scope } from '../scope.ts';
import { keysInVault, noKeys } from './keys.ts';
import { volumesOf } from './mounts.ts';
import { clusterOverride, diskPod, networksFor, podMetadata } from './pod.ts';
import { onNodes } from './selectors.ts';

// This file builds short Jobs that write to no disk.

const unprivileged = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

export function shortJob(scope: Scope, name: string, metadata: object, pod: object, times: object = {}): Manifest {
  const ownerReferences = [ownerReference(OsdCluster, scope.cluster)];
  return {
    metadata: { name, namespace: scope.namespace, ...metadata, ownerReferences },
    spec: {
      backoffLimit: 0,
      // A failed Job stays for a while, so that its log can be read. It is created again once it has been deleted.
      ttlSecondsAfterFinished: 60,
      ...times,
      template: { metadata, spec: { ...pod, restartPolicy: 'Never' } },
    },
  };
}

/**
 * Returns a Job whose termination message is the version of Ceph in the image. `avoiding` names the nodes on which this
 * check has already failed.
 */
export function imageCheckJob(scope: Scope, name: string, image: string, avoiding: string[]): Manifest {
  const { settings } = scope;
  const elsewhere = avoiding.map((node) =>
    requiring({ matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: [node] }] }),
  );
  const { nodeAffinity, tolerations } = placementFor(settings, settings.placement.osd, ...elsewhere);
  const container = {
    name: 'check',
    image,
    imagePullPolicy: settings.imagePullPolicy,
    command: ['sh', '-c', 'ceph-osd --version > /dev/termination-log'],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: unprivileged,
  };
  const pod = {
    containers: [container],
    affinity: { nodeAffinity },
    tolerations,
    ...scope.podAccess,
    automountServiceAccountToken: false,
  };
  return shortJob(scope, name, { labels: ownLabels(scope.name, apps.imageCheck) }, pod);
}

/** What an OSD's next pod needs from a node, apart from free capacity. A trial Job tests these needs. */
export interface Trial {
  purpose: string;
  node: string;
  image: string;
  schedulerName: string;
  hostNetwork: boolean;
  onClaims: boolean;
  /** The names of the LUKS keys that the pod must be able to read from Vault. */
  vaultKeys?: string[];
  resources: Resources;
}

interface Template {
  metadata: object;
  spec: object;
}

/**
 * Returns the pod template of a trial Job. The pod starts as an OSD's pod does, from the same two images, but has no
 * disks. It only checks the tools in the Ceph image and the access to Vault.
 */
export function trialPod(scope: Scope, trial: Trial): Template {
  const { purpose, node, image, schedulerName, hostNetwork, onClaims, vaultKeys = [], resources } = trial;
  const keys = vaultKeys.length > 0 ? keysInVault(scope.settings.security.vault) : noKeys;
  const mounted = volumesOf(keys.mounts);
  const both = {
    resources,
    volumeMounts: [{ name: 'spirula', mountPath: agentPaths.copy }],
    terminationMessagePath: agentPaths.lastWords,
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
  const install = { name: 'install', image: scope.agentImage, command: agentCommand(agentPaths.home, 'install') };
  const check = {
    name: 'check',
    image,
    imagePullPolicy: scope.settings.imagePullPolicy,
    command: agentCommand(agentPaths.copy, 'check', onClaims ? 'claims' : 'disks', ...vaultKeys),
    env: keys.env,
    volumeMounts: [...both.volumeMounts, ...mounted.volumeMounts],
  };
  const own = { ...ownLabels(scope.name, apps.imageCheck), [labels.checkFor]: labelValue(purpose) };
  return {
    metadata: podMetadata(scope, 'prepareosd', own, networksFor(scope, 'osd')),
    spec: {
      initContainers: [{ ...both, ...install }],
      containers: [{ ...both, ...check, securityContext: { ...unprivileged, runAsUser: 0 } }],
      volumes: [{ name: 'spirula', emptyDir: {} }, ...mounted.volumes],
      restartPolicy: 'Never',
      schedulerName,
      hostNetwork,
      affinity: { nodeAffinity: onNodes([node]).nodeAffinity },
      tolerations: [{ operator: 'Exists' }],
      enableServiceLinks: false,
      ...scope.podAccess,
      automountServiceAccountToken: keys.needsToken,
    },
  };
}

/**
 * Returns a trial Job. It is kept, and its success counts, for only ten minutes, since the kubelet may remove an image
 * that no pod uses.
 */
export function trialJob(scope: Scope, name: string, { metadata, spec }: Template): Manifest {
  return shortJob(scope, name, metadata, spec, { ttlSecondsAfterFinished: 600, activeDeadlineSeconds: 3600 });
}

/** Returns a Job that runs one of the agent's subcommands on a node, even if the node is cordoned. */
export function agentJobManifest(scope: Scope, name: string, node: OsdNode, hostname: string, verb: string): Manifest {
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
    labels: ownLabels(scope.name, apps.agentJob),
    annotations: { [annotations.osdNode]: node.metadata.name },
  };
  return shortJob(scope, name, metadata, {
    ...pod,
    serviceAccountName: agentAccount,
    automountServiceAccountToken: true,
  });
}
