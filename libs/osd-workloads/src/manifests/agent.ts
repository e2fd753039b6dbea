import { agentAccount, agentCommand, agentPaths, agentSetName, apps } from '@spirula/api';
import { placementFor } from '@spirula/disks';
import { type Manifest, variables } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { daemonSet } from './daemon-set.ts';
import { nodeDevices, volumesOf } from './mounts.ts';
import { fromField } from './pod.ts';
import { onNodes } from './selectors.ts';

/** Returns the DaemonSet that reports the disks of storage nodes. Its pods are unprivileged and can open no disk. */
export function agentDaemonSet(scope: Scope, nodes: string[]): Manifest {
  const { name, namespace, settings } = scope;
  const { volumes, volumeMounts } = volumesOf(nodeDevices.map((mount) => ({ ...mount, readOnly: true })));
  const allowed = placementFor(settings, settings.placement.osd);
  // With useAllNodes, a list of node names in the affinity would restart every agent whenever a node joins.
  const { nodeAffinity } = settings.storage.useAllNodes ? allowed : onNodes(nodes);
  const container = {
    name: 'watch',
    image: scope.agentImage,
    command: agentCommand(agentPaths.home, 'watch'),
    env: [
      ...variables({ SPIRULA_NAMESPACE: namespace, SPIRULA_CLUSTER: name }),
      fromField('NODE_NAME', 'spec.nodeName'),
    ],
    resources: { requests: { cpu: '10m', memory: '96Mi' } },
    securityContext: {
      runAsUser: 65_534,
      runAsNonRoot: true,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
    },
    terminationMessagePath: agentPaths.lastWords,
    volumeMounts,
  };
  return daemonSet(scope, agentSetName(name), apps.agent, {
    serviceAccountName: agentAccount,
    enableServiceLinks: false,
    priorityClassName: settings.priorityClassName,
    affinity: { nodeAffinity },
    tolerations: allowed.tolerations,
    containers: [container],
    volumes,
  });
}
