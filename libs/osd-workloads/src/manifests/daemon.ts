import { agentPaths } from '@spirula/api';
import { literal } from '@spirula/kube';
import type { LogCollector, Settings } from '@spirula/storage-spec';
import { type Mount, volumesOf } from './mounts.ts';

// This file builds what accompanies a running ceph-osd: its probes, and the sidecar that rotates its log file.

/**
 * Returns a command line that sends a command to an OSD's admin socket, and fails unless an answer comes. `ceph daemon`
 * would do the same, but takes ten times as long to start, and a probe runs every ten seconds for each OSD.
 */
function askOsd(id: number, prefix: string): string[] {
  const script = [
    'import _socket, sys',
    'link = _socket.socket(_socket.AF_UNIX)',
    'link.connect(sys.argv[1])',
    'link.sendall(sys.argv[2].encode() + bytes(1))',
    'left = int.from_bytes(link.recv(4) or sys.exit("The OSD did not answer"), "big")',
    'link.recv(left, _socket.MSG_WAITALL)',
  ].join('; ');
  return ['python3', '-IS', '-c', script, `${agentPaths.sockets}/ceph-osd.${id}.asok`, JSON.stringify({ prefix })];
}

export function probesOf({ probes: { livenessProbe, startupProbe } }: Settings, id: number): object {
  const exec = { command: askOsd(id, 'status') };
  return {
    livenessProbe: livenessProbe && { ...livenessProbe, exec },
    startupProbe: startupProbe && { ...startupProbe, exec },
  };
}

// The shell runs `sleep` in the background and waits for it, so that the shell exits as soon as it gets SIGTERM.
const rotateForEver = `trap exit TERM
printf '%s' "$1" > /tmp/logrotate.conf
while true; do logrotate --state /tmp/logrotate.state /tmp/logrotate.conf; sleep 900 & wait; done`;

/**
 * When Rook's `logCollector` is enabled, Ceph's own settings make every OSD log to a file on its node. This container
 * rotates that file and keeps seven old ones, as Rook's sidecar does. `mounts` has the directories of the logs and the
 * admin sockets.
 */
export function logCollectorContainer(
  { periodicity, maxBytes, resources }: LogCollector,
  { image, imagePullPolicy }: Settings,
  id: number,
  mounts: Mount[],
): object {
  const reopen = askOsd(id, 'log reopen').map((word) => `'${word}'`);
  const rules = [
    periodicity,
    ...(maxBytes === undefined ? [] : [`maxsize ${maxBytes}`]),
    'rotate 7',
    'compress',
    'missingok',
    'notifempty',
    'su root ceph',
    'postrotate',
    `${reopen.join(' ')} || true`,
    'endscript',
  ];
  const config = [`/var/log/ceph/ceph-osd.${id}.log {`, ...rules, '}', ''].join('\n');
  return {
    name: 'log-collector',
    image,
    imagePullPolicy,
    command: ['sh', '-c', rotateForEver, 'sh', config].map(literal),
    resources,
    // Under SELinux, only a privileged container may write to the node's folders.
    securityContext: { privileged: true, runAsUser: 0 },
    volumeMounts: volumesOf(mounts).volumeMounts,
  };
}
