import { run } from '@spirula/runtime/exec';
import { z } from 'zod';
import { cephImage } from '../build/guest-disk.ts';
import { cephSettings } from '../ceph-daemons.ts';
import { labNamespace } from '../kubeconfig.ts';
import { until } from '../until.ts';
import { applyOnServer } from './manifests.ts';
import { controlNode } from './operator.ts';

export const rookCluster = 'rook-ceph';

const nodeSelectorTerms = [
  { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [controlNode] }] },
];
export const onControlNodeOnly = {
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
};

// Each of Rook's probes starts Python, and by default has 5 s for that.
const noProbes = { mon: { disabled: true }, mgr: { disabled: true }, osd: { disabled: true } };

/** The fields that fit any CephCluster to the lab's small, slow guests and to its image, which has no ceph-exporter. */
export const fitsTheLab = {
  monitoring: { enabled: false, metricsDisabled: true },
  crashCollector: { disable: true },
  healthCheck: { livenessProbe: noProbes, startupProbe: noProbes },
  // Rook makes a pool with Ceph's default number of PGs, and merging those down to the pool's own would take minutes.
  cephConfig: { global: { ...cephSettings, osd_pool_default_pg_num: '8' }, osd: { osd_memory_target: '939524096' } },
};

/** A CephCluster with one monitor, one manager and no OSDs. */
const spec = {
  cephVersion: { image: cephImage },
  dataDirHostPath: '/var/lib/rook',
  mon: { count: 1, allowMultiplePerNode: true },
  mgr: { count: 1 },
  placement: { mon: onControlNodeOnly, mgr: onControlNodeOnly },
  // Debian has no dashboard.
  dashboard: { enabled: false },
  logCollector: { enabled: true, periodicity: 'daily', maxLogSize: '500M' },
  disruptionManagement: { managePodBudgets: true },
  ...fitsTheLab,
  storage: { useAllNodes: false, useAllDevices: false },
};

/** Makes it, with these fields of its spec in place of the lab's. */
export function applyCephCluster(changes: object = {}): Promise<void> {
  const metadata = { name: rookCluster, namespace: labNamespace };
  return applyOnServer([
    { apiVersion: 'ceph.rook.io/v1', kind: 'CephCluster', metadata, spec: { ...spec, ...changes } },
  ]);
}

const Reconciliation = z.object({
  metadata: z.object({ generation: z.number() }),
  status: z.object({ observedGeneration: z.number().optional(), phase: z.string(), message: z.string().default('') }),
});

/** Waits until Rook's operator has finished with the CephCluster as it is now, and calls it Ready. */
export async function untilReconciled(name = rookCluster, namespace = labNamespace): Promise<void> {
  const probe = async (): Promise<true> => {
    const text = await run(['kubectl', 'get', 'cephcluster', name, '-n', namespace, '-o=json']);
    const { metadata, status } = Reconciliation.parse(JSON.parse(text));
    if (status.observedGeneration === metadata.generation && status.phase === 'Ready') return true;
    throw new Error(`it is ${status.phase}: ${status.message}`);
  };
  await until("Rook's reconcile", probe, { timeoutMs: 1_800_000, everyMs: 3000 });
}
