import {
  isPaused,
  OsdCluster,
  type OsdClusterStatus,
  OsdNode,
  osdNodeName,
  ownLabels,
  pausedStatus,
  plural,
  type ReconcileStatus,
  reconcileStatusOf,
  statusFor,
  worst,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { tooLarge } from '@spirula/ceph';
import { announce, retrying } from '@spirula/controller';
import { entryFor, type Host, hostOf, unknownNodes } from '@spirula/disks';
import { DaemonSet, isConflict, Node } from '@spirula/kube';
import {
  agentDaemonSet,
  loadScope,
  put,
  putConnection,
  putNetworkPolicies,
  putRelay,
  type Scope,
  viewCeph,
} from '@spirula/osd-workloads';
import { allErrors, describeFindings } from '@spirula/storage-spec';
import type { Provisioner } from '../context.ts';
import { proposeRemovals } from './proposals.ts';
import { removeStrayKeys } from './stray-keys.ts';
import { enterStretchMode } from './stretch.ts';

const maxWarnings = 50;

/**
 * Creates the objects that a cluster's nodes share, gives each storage node an OsdNode, and summarises the status of
 * the nodes in the OsdCluster.
 */
export async function reconcileCluster(context: Provisioner, key: Key): Promise<Outcome> {
  const { kube } = context;
  const scope = await loadScope(context, key.namespace, key.name);
  if (!scope) return 'done';
  const { cluster } = scope;
  const [objects, nodes] = await Promise.all([
    kube.list(Node, ''),
    kube.list(OsdNode, key.namespace, ownLabels(key.name)),
  ]);
  const hosts = objects.map(hostOf);
  const trouble = await setUp(context, scope, hosts, nodes).catch((error: unknown) => {
    if (isConflict(error)) throw error;
    return retrying(error);
  });

  const { reconcileStatus, ...fields } = summarise(scope, hosts, nodes, trouble);
  const before = reconcileStatusOf(cluster.status);
  await kube.setStatus(OsdCluster, cluster, {
    ...fields,
    ...statusFor(reconcileStatus, cluster.status, cluster.metadata.generation, new Date()),
  });
  if (
    reconcileStatus.state !== 'Reconciling' &&
    (before?.state !== reconcileStatus.state || before.reason !== reconcileStatus.reason)
  ) {
    const { reason, message } = reconcileStatus;
    await announce(context, {
      on: [OsdCluster, cluster],
      subject: 'cluster',
      cluster: key.name,
      reason,
      message,
      warning: reconcileStatus.state === 'Stalled',
    });
  }
  return trouble ? { againInMs: 10_000 } : 'done';
}

async function setUp(
  context: Provisioner,
  scope: Scope,
  hosts: Host[],
  nodes: OsdNode[],
): Promise<ReconcileStatus | undefined> {
  const { kube } = context;
  const { name, namespace, settings } = scope;
  if (isPaused(scope.cluster)) return undefined;
  // The cached connection is expired first, because the hint that a monitor has moved arrives only once.
  await context.connections.expire(namespace, name);
  const view = await viewCeph(context, scope, [], { anySize: true });
  if ('state' in view) return view;
  // Even under a broken spec, OSDs that restart must find the monitors.
  await putConnection(kube, scope, view);
  const refusal = tooLarge(view.map);
  if (refusal || settings.errors.length > 0) return refusal;
  await removeStrayKeys(context, scope, view, nodes);

  const wanted = new Set(hosts.filter((host) => entryFor(settings, host)).map((host) => host.name));
  const known = new Set(nodes.map(({ spec }) => spec.node));
  for (const node of [...wanted].filter((one) => !known.has(one))) {
    await kube.ensure(OsdNode, {
      metadata: { name: osdNodeName(name, node), namespace, labels: ownLabels(name) },
      spec: { cluster: name, node },
    });
  }
  for (const node of nodes.filter(({ spec }) => !wanted.has(spec.node))) {
    if (hasWork(node)) wanted.add(node.spec.node);
    // An OsdNode that lists retired disks is kept, in case the node comes back. Such a node needs no agent.
    else if (!node.status.retired?.length) await kube.remove(OsdNode, node);
  }
  await putNetworkPolicies(kube, scope);
  await put(kube, DaemonSet, agentDaemonSet(scope, [...wanted].toSorted()));
  await proposeRemovals(context, scope, hosts, nodes);
  await putRelay(kube, scope, view, [...wanted]);
  return enterStretchMode(context, scope, view);
}

function hasWork({ status: { osds = [], failures = [], prepare } }: OsdNode): boolean {
  return (
    osds.length > 0 ||
    failures.some(({ dirty }) => dirty) ||
    (prepare !== undefined && prepare.finishedAt === undefined)
  );
}

const checking = (what: string): ReconcileStatus => ({
  state: 'Reconciling',
  reason: 'Checking',
  message: `The spec has not been applied to ${what} yet.`,
  next: 'That takes a moment.',
});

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
