import type { Destination, WorkloadKind, WorkloadPlacementSpec, WorkloadSelector } from '@spirula/api';
import { isLabelKey } from '../arguments.ts';
import { UsageError } from '../errors.ts';

export interface Preset {
  /** The namespace of the preset's workloads, unless -n is given. The default is the kubeconfig context's namespace. */
  namespace?: string;
  rules: WorkloadPlacementSpec['rules'];
}

/**
 * Returns one optional selector for each workload. A workload is given by its name, or by a list of its possible names.
 */
const each = (kind: WorkloadKind, ...workloads: (string | string[])[]): WorkloadSelector[] =>
  workloads.map((names) => ({ kind, names: [names].flat(), optional: true }));

function role(name: Destination['role'], variable: string, env: NodeJS.ProcessEnv): Destination {
  const roleLabel = env[variable] || undefined;
  if (roleLabel !== undefined && !isLabelKey(roleLabel))
    throw new UsageError(`${variable}=${roleLabel} is not a label's key. Write it as node-role.kubernetes.io/infra.`);
  return { role: name, roleLabel };
}

function cnv(env: NodeJS.ProcessEnv): Preset {
  const management = each(
    'Deployment',
    'virt-template-validator',
    'cdi-apiserver',
    'cdi-uploadproxy',
    'cdi-deployment',
    'virt-api',
    'virt-controller',
    'vm-import-controller',
    'virt-operator',
    ['ssp-operator', 'kubevirt-ssp-operator'],
    'cluster-network-addons-operator',
    'cdi-operator',
    'hostpath-provisioner-operator',
    ['hco-operator', 'hyperconverged-cluster-operator'],
  );
  return {
    namespace: env.CNV_INSTALLED_NS || 'openshift-cnv',
    rules: [
      { workloads: management, to: role('control-plane', 'MASTER_LABEL', env) },
      {
        workloads: each('DaemonSet', 'kubevirt-node-labeller', 'virt-handler'),
        to: role('worker', 'WORKER_LABEL', env),
      },
    ],
  };
}

/**
 * The preset for Rook. Ceph-CSI's node plugins are not moved, because a node that lost its plugin could not unmount its
 * volumes.
 */
function rook(env: NodeJS.ProcessEnv, namespace: string): Preset {
  const byApp = ['mon', 'mgr'].map((app): WorkloadSelector => ({
    kind: 'Deployment',
    labels: { app: `rook-ceph-${app}` },
    optional: true,
  }));
  const plugins = ['rbd', 'cephfs'].map((driver) => [
    `${namespace}.${driver}.csi.ceph.com-ctrlplugin`,
    `${driver}.csi.ceph.com-ctrlplugin`,
  ]);
  const named = each('Deployment', 'rook-ceph-operator', 'rook-ceph-tools', 'ceph-csi-controller-manager', ...plugins);
  return { rules: [{ workloads: [...byApp, ...named], to: role('control-plane', 'MASTER_LABEL', env) }] };
}

export const presets = new Map([
  ['cnv', cnv],
  ['rook', rook],
]);
