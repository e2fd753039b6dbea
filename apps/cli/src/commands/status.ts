import { type CommonStatus, NodeSummary, osdNames, ownLabels, plural, reconcileStatusOf } from '@spirula/api';
import { operationView, progressLine } from '../operations/follow.ts';
import { duration, findingLines, show, table, waitLine } from '../output.ts';
import { homeOf, rookOsds } from '../rook-osds.ts';
import { type GlobalOptions, Session } from '../session.ts';
import { keepShowing, type Screen } from '../watch.ts';
import { fencesOf } from './node.ts';

export function stateView(status: CommonStatus): {
  state: string;
  reason: string;
  message: string;
  waiting: CommonStatus['waiting'];
} {
  const unseen = {
    state: 'Unknown',
    reason: 'NotSeen',
    message: "No service has looked at it yet. Check that Spirula's services are running.",
  };
  const { state, reason, message } = reconcileStatusOf(status) ?? unseen;
  return { state, reason, message, waiting: status.waiting };
}

export async function status(options: GlobalOptions & { watch?: boolean }): Promise<void> {
  const first = await look(options);
  if (options.watch) return keepShowing(options, first, () => look(options));
  show(options, first.view, first.lines);
  if (first.view.reason === 'InvalidSpec') process.exitCode = 1;
}

async function look(options: GlobalOptions): Promise<Screen & { view: { reason: string } }> {
  const session = await Session.open(options);
  const [nodes, operations, rooks, fences] = await Promise.all([
    session.kube.list(NodeSummary, session.namespace, ownLabels(session.name)),
    session.runningOperations(),
    rookOsds(session),
    fencesOf(session),
  ]);
  const { spec, status: cluster } = session.cluster;
  const view = {
    name: session.name,
    namespace: session.namespace,
    ...stateView(cluster),
    paused: spec.suspend ?? false,
    pausedOsds: spec.suspendOsds ?? [],
    osds: { total: cluster.osds ?? 0, up: cluster.up ?? 0, in: cluster.in ?? 0 },
    ceph: cluster.ceph,
    nodes: nodes.map((node) => ({
      name: node.spec.node,
      osds: node.status.osds?.length ?? 0,
      up: node.status.osds?.filter(({ state }) => state === 'Up').length ?? 0,
      ...stateView(node.status),
    })),
    deviceSets: (cluster.deviceSets ?? []).map((set) => ({
      name: set.name,
      osds: set.osds,
      up: set.up,
      ...stateView(set),
    })),
    operations: operations.map(operationView),
    update: cluster.update && {
      outdated: cluster.update.outdated ?? 0,
      waves: cluster.update.waves ?? 0,
      ...stateView(cluster.update),
    },
    budget: cluster.budget,
    troubles: cluster.troubles ?? [],
    fenced: fences.map((fence) => ({
      node: fence.spec.node,
      addresses: fence.status.addresses,
      ...stateView(fence.status),
    })),
    rookOsds: rooks,
    warnings: cluster.warnings ?? [],
  };

  const section = (header: string[], rows: (string | number | undefined)[][]): string[] =>
    rows.length > 0 ? ['', ...table(header, rows)] : [];
  const parts = (title: string, rows: typeof view.nodes): string[] =>
    section(
      [title, 'UP', 'STATE', 'DETAIL'],
      rows.map((row) => [
        row.name,
        `${row.up}/${row.osds}`,
        row.state,
        [row.message, row.waiting && waitLine(row.waiting)].filter(Boolean).join(' '),
      ]),
    );
  const pgs = view.ceph?.pgsClean === undefined ? '' : view.ceph.pgsClean ? ', all PGs clean' : ', some PGs not clean';
  const lines = (): string[] => [
    `${view.namespace}/${view.name}: ${view.state} (${view.reason}). ${view.message}`,
    ...(view.waiting ? [waitLine(view.waiting)] : []),
    `${plural(view.osds.total, 'OSD')}: ${view.osds.up} up, ${view.osds.in} in. Ceph: ${view.ceph?.health ?? 'Unknown'}${pgs}.`,
    ...(view.pausedOsds.length > 0 ? [`Paused: ${osdNames(view.pausedOsds)}.`] : []),
    ...(view.update?.outdated ? [`Update: ${plural(view.update.outdated, 'OSD')} to go. ${view.update.message}`] : []),
    ...parts('NODE', view.nodes),
    ...parts('DEVICE SET', view.deviceSets),
    ...section(
      ['RUN BY ROOK', 'UP', 'OSDS'],
      [...Map.groupBy(rooks, homeOf)].map(([home, osds]) => [
        home,
        `${osds.some(({ up }) => up === undefined) ? '?' : osds.filter(({ up }) => up).length}/${osds.length}`,
        osdNames(osds.map(({ id }) => id)),
      ]),
    ),
    ...section(
      ['TROUBLE', 'FOR', 'DETAIL'],
      view.troubles.map(({ kind, since, message, next }) => [
        kind,
        duration(Date.now() - Date.parse(since)),
        `${message} ${next}`,
      ]),
    ),
    ...section(
      ['DRAIN', 'ALLOWED', 'DETAIL'],
      (view.budget?.drains ?? []).map(({ node, allowed, message }) => [node, allowed ? 'yes' : 'no', message]),
    ),
    ...section(
      ['FENCED', 'STATE', 'DETAIL'],
      view.fenced.map((row) => [
        row.node,
        row.reason,
        [row.message, row.waiting && waitLine(row.waiting)].filter(Boolean).join(' '),
      ]),
    ),
    ...section(
      ['OPERATION', 'OSD', 'PHASE', 'DETAIL'],
      view.operations.map((row) => [
        row.name,
        osdNames(row.osdIds),
        row.phase,
        [
          row.message,
          row.action === 'Fill' && row.forecast?.message,
          progressLine(row.progress),
          row.waiting && waitLine(row.waiting),
        ]
          .filter(Boolean)
          .join(' '),
      ]),
    ),
    ...(view.warnings.length > 0 ? ['', ...findingLines('warning', view.warnings)] : []),
  ];
  return { view, lines };
}
