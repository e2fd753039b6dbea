import { run } from '@spirula/runtime/exec';
import { ask, describe, runOnNode } from '../control.ts';
import { labNamespace } from '../kubeconfig.ts';
import { step } from '../progress.ts';
import { until } from '../until.ts';
import { applyCephCluster, untilReconciled } from './cluster.ts';
import { installCsi } from './csi.ts';
import { applyOnServer } from './manifests.ts';
import { installCsiResources, installRookOperator } from './operator.ts';

/**
 * Starts Ceph-CSI and, unless `csiOnly` is set, Rook's operator with a CephCluster that has no OSDs yet.
 * It must run inside a lab that was started with Rook's images.
 */
export async function installRook({ csiOnly = false, asPod = false } = {}): Promise<void> {
  await Promise.all((await describe()).nodes.map((node) => runOnNode(node, ['modprobe', 'rbd'])));
  await applyOnServer([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: labNamespace } }]);
  await installCsiResources();
  await ask({ do: 'start', name: 'follow-rook', argv: ['node', 'tools/lab/src/rook/follow.ts'], env: {} });
  if (!csiOnly) {
    await step("Start Rook's operator", () => installRookOperator({ asPod }));
    await applyCephCluster();
    await step('Let Rook start a monitor and a manager', () => untilReconciled());
    await until("the admin's key", () => run(['ceph', 'fsid'], { timeoutMs: 30_000 }));
  }
  await step('Start Ceph-CSI', installCsi);
}
