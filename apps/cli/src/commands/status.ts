import { osdNames, plural } from '@spirula/api';
import { behind, checksOf } from '../needs/ceph-checks.ts';
import { needsOf } from '../needs/needs.ts';
import { readSituation } from '../needs/read.ts';
import { type Need, runningAmong, type Situation } from '../needs/situation.ts';
import { operationView, progressLine } from '../operations/follow.ts';
import { duration, findingLines, show, table, waitLine } from '../output.ts';
import { homeOf, rookOsds, type RookOsdView } from '../rook-osds.ts';
import { type GlobalOptions, Session } from '../session.ts';
import { stateView } from '../state-view.ts';
import { keepShowing, type Screen } from '../watch.ts';

export async function status(options: GlobalOptions & { watch?: boolean; check?: boolean }): Promise<void> {
  const look = async (): Promise<StatusScreen> => {
    const session = await Session.open(options);
    return statusScreen(...(await Promise.all([readSituation(session), rookOsds(session)])));
  };
  const first = await look();
  if (options.watch) return keepShowing(options, first, look);
  show(options, first.view, first.lines);
  if (first.view.reason === 'InvalidSpec' || (options.check && first.view.needs.length > 0)) process.exitCode = 1;
}

type StatusScreen = Screen & { view: { reason: string; needs: Need[] } };

function needLines({ title, message, next, since }: Need): string[] {
  const age = since === undefined ? '' : ` (noticed ${duration(Date.now() - Date.parse(since))} ago)`;
  const inLocalTime = (line: string): string =>
    line.replaceAll(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) =>
      new Date(time).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'long' }),
    );
  const lines = [
    `- ${title}${age}`,
    ...(message === '' ? [] : [`  ${message}`]),
    ...(next === '' ? [] : [`  Next: ${next}`]),
  ];
  return lines.map(inLocalTime);
}

export function statusScreen(situation: Situation, rooks: RookOsdView[]): StatusScreen {
  const { nodes, fences } = situation;
  const operations = runningAmong(situation.operations);
  const { metadata, spec, status: cluster } = situation.cluster;
  const view = {
    name: metadata.name,
    namespace: metadata.namespace,
    ...stateView(cluster),
    needs: needsOf(situation),
    healthChecks: checksOf(situation),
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
  const isTold = ({ state, reason }: { state: string; reason: string }): boolean =>
    state === 'Stalled' || (reason === 'OsdDown' && view.needs.length > 0);
  const parts = (title: string, rows: typeof view.nodes): string[] =>
    section(
      [title, 'UP', 'STATE', 'DETAIL'],
      rows.map((row) => [
        row.name,
        `${row.up}/${row.osds}`,
        row.state,
        [row.message, row.waiting && !isTold(row) && waitLine(row.waiting)].filter(Boolean).join(' '),
      ]),
    );
  const pgs = view.ceph?.pgsClean === undefined ? '' : view.ceph.pgsClean ? ', all PGs clean' : ', some PGs not clean';
  const lines = (): string[] => [
    `${view.namespace}/${view.name}: ${view.state} (${view.reason}). ${view.message}`,
    // Whatever a person has to do is said once, under "Needs you".
    ...(view.waiting && !isTold(view) ? [waitLine(view.waiting)] : []),
    `${plural(view.osds.total, 'OSD')}: ${view.osds.up} up, ${view.osds.in} in. Ceph: ${view.ceph?.health ?? 'Unknown'}${pgs}.`,
    ...(view.update?.outdated ? [`Update: ${plural(view.update.outdated, 'OSD')} to go. ${view.update.message}`] : []),
    '',
    ...(view.needs.length > 0 ? ['Needs you:', ...view.needs.flatMap(needLines)] : ['Needs you: nothing.']),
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
      ['CEPH SAYS', 'DETAIL'],
      view.healthChecks.map((check) => [check.code, `${check.message}. ${behind(check)}`]),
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
