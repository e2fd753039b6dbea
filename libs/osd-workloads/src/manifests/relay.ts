import { agentCommand, agentPaths, apps, metricsPort } from '@spirula/api';
import { type Manifest, variables } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { daemonSet } from './daemon-set.ts';
import { hostFolder, type Mount, volumesOf } from './mounts.ts';
import { connectionName } from './pod.ts';
import { onNodes } from './selectors.ts';

export const relayName = (cluster: string): string => `spirula-${cluster}-relay`;
export const crashUser = 'client.crash.spirula';

/**
 * Returns the relay DaemonSet, which posts crash reports and serves the OSDs' performance counters. Rook does both only
 * on nodes where it runs a Ceph daemon of its own.
 */
export function relayDaemonSet(scope: Scope, nodes: string[]): Manifest {
  const { name, namespace, settings } = scope;
  const keyFolder = '/etc/spirula/crash';
  const forCrashes: Mount[] = [
    hostFolder('crashes', `${settings.dataDirHostPath}/${namespace}/crash`, '/var/lib/ceph/crash'),
    { name: 'connection', at: agentPaths.connection, source: { configMap: { name: connectionName(name) } } },
    { name: 'key', at: keyFolder, source: { secret: { secretName: relayName(name) } } },
  ];
  const sockets = hostFolder('sockets', `${settings.dataDirHostPath}/exporter`, agentPaths.sockets);
  const only = (...add: string[]): object => ({
    runAsUser: 0,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'], add },
  });
  const containers = [
    {
      name: 'crash',
      image: settings.image,
      command: ['ceph-crash', '--name', crashUser, '--delay', '1'],
      env: variables({
        CEPH_ARGS: `--conf=${agentPaths.connection}/ceph.conf --keyring=${keyFolder}/keyring --name=${crashUser}`,
      }),
      resources: { requests: { cpu: '5m', memory: '32Mi' } },
      // ceph-crash starts as root and switches to the user `ceph`, whose uid differs between images.
      securityContext: only('SETUID', 'SETGID'),
      volumeMounts: volumesOf(forCrashes).volumeMounts,
    },
    {
      name: 'metrics',
      image: scope.agentImage,
      command: agentCommand(agentPaths.home, 'metrics'),
      ports: [{ name: 'metrics', containerPort: metricsPort }],
      resources: { requests: { cpu: '5m', memory: '64Mi' } },
      // The OSDs' admin sockets belong to the user `ceph`.
      securityContext: only('DAC_OVERRIDE'),
      terminationMessagePath: agentPaths.lastWords,
      volumeMounts: volumesOf([sockets]).volumeMounts,
    },
  ];
  return daemonSet(scope, relayName(name), apps.relay, {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    affinity: { nodeAffinity: onNodes(nodes).nodeAffinity },
    tolerations: [{ operator: 'Exists' }],
    containers,
    volumes: volumesOf([...forCrashes, sockets]).volumes,
  });
}
