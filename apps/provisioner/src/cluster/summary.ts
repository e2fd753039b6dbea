import {
  isPaused,
  type OsdClusterStatus,
  type OsdNode,
  pausedStatus,
  plural,
  type ReconcileStatus,
  reconcileStatusOf,
  worst,
} from '@spirula/api';
import { entryFor, type Host, unknownNodes } from '@spirula/disks';
import type { Scope } from '@spirula/osd-workloads';
import { allErrors, describeFindings } from '@spirula/storage-spec';

const maxWarnings = 50;

const checking = (what: string): ReconcileStatus => ({
  state: 'Reconciling',
  reason: 'Checking',
  message: `The spec has not been applied to ${what} yet.`,
  next: 'That takes a moment.',
});

/** Sums up the status of a cluster's nodes, device sets and update. `trouble` is what holds up the whole cluster. */
export function summarise(
  { cluster, settings }: Pick<Scope, 'cluster' | 'settings'>,
  hosts: Host[],
  nodes: OsdNode[],
  trouble: ReconcileStatus | undefined,
): OsdClusterStatus & { reconcileStatus: ReconcileStatus } {
  const { generation } = cluster.metadata;
  const sets = cluster.status.deviceSets ?? [];
  const osds = nodes.flatMap(({ status }) => status.osds ?? []);
  const total = (onNodes: number, field: 'osds' | 'up' | 'in'): number =>
    sets.reduce((sum, set) => sum + set[field], onNodes);
  const counts = {
    nodes: nodes.length,
    osds: total(osds.length, 'osds'),
    up: total(osds.filter(({ state }) => state === 'Up').length, 'up'),
    in: total(osds.filter((osd) => osd.in).length, 'in'),
  };

  const named = (name: string, reconcileStatus: ReconcileStatus | undefined): ReconcileStatus =>
    reconcileStatus ? { ...reconcileStatus, message: `${name}: ${reconcileStatus.message}` } : checking(name);
  const byNode = new Map(nodes.map(({ spec, status }) => [spec.node, status]));
  const nodeNames = new Set([
    ...byNode.keys(),
    ...hosts.filter((host) => entryFor(settings, host)).map(({ name }) => name),
  ]);
  const setNames = new Set([...sets, ...settings.storage.deviceSets].map(({ name }) => name));
  const { update } = cluster.status;
  const parts = [
    // The update's status comes first, because it explains why the OSDs of its wave are down.
    ...(update
      ? [(update.observedGeneration === generation && reconcileStatusOf(update)) || checking('the running OSDs')]
      : []),
    ...[...nodeNames].map((name) => {
      const status = byNode.get(name);
      return named(name, status?.clusterGeneration === generation ? reconcileStatusOf(status) : undefined);
    }),
    ...[...setNames].map((name) => {
      const status = sets.find((set) => set.name === name);
      return named(name, status?.observedGeneration === generation ? reconcileStatusOf(status) : undefined);
    }),
  ].filter(({ state }) => state !== 'Ready');

  const errors = allErrors(settings);
  const invalid: ReconcileStatus = {
    state: 'Stalled',
    reason: 'InvalidSpec',
    message: describeFindings(errors),
    next: 'Correct the OsdCluster. Running OSDs are left alone.',
  };
  const drifted = osds.filter(({ drift }) => drift).map(({ id }) => id);
  const drift = ` The spec differs for ${plural(drifted.length, 'OSD')}: see "spirula why osd.${drifted[0]}".`;
  const part = worst(parts);
  const reconcileStatus: ReconcileStatus = (isPaused(cluster) ? pausedStatus : undefined) ??
    (errors.length > 0 ? invalid : trouble) ??
    (part && { ...part, message: part.message + (parts.length > 1 ? ` (And ${parts.length - 1} more.)` : '') }) ?? {
      state: 'Ready',
      reason: drifted.length > 0 ? 'Drifted' : 'Settled',
      message: `${plural(counts.osds, 'OSD')}, all up.${drifted.length > 0 ? drift : ''}`,
    };
  const warnings = [
    ...settings.warnings,
    ...unknownNodes(settings, hosts),
    ...nodes.flatMap(({ status }) => status.warnings ?? []),
  ];
  return { ...counts, warnings: warnings.slice(0, maxWarnings), reconcileStatus };
}
