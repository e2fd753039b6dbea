import {
  goesAhead,
  needsRebuild,
  type NodeOsd,
  osdIdsOf,
  osdNames,
  type OsdNode,
  type OsdOperation,
  type OsdOperationSpec,
  plural,
  reconcileStatusOf,
} from '@spirula/api';
import { describeDrift } from '@spirula/disks';
import { pause } from '@spirula/runtime';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { preview, summary } from '../operations/preview.ts';
import { watch } from '../operations/running.ts';
import { remark, show } from '../output.ts';
import { Session } from '../session.ts';
import { findNode } from './disks.ts';
import { operate, type OperateOptions, submit } from './operate.ts';

export interface RebuildOptions extends OperateOptions {
  drifted?: boolean;
}

const patienceMs = 20_000;

/** Reads one node or all of them, once the provisioner has compared their OSDs with the present spec. */
async function comparedNodes(session: Session, name: string | undefined): Promise<OsdNode[]> {
  const { generation } = session.cluster.metadata;
  for (const started = Date.now(); ; await pause(500)) {
    const all = await session.nodes();
    const nodes = name === undefined ? all : [findNode(all, name)];
    const behind = nodes.find(({ status }) => (status.clusterGeneration ?? 0) < generation);
    if (!behind) return nodes;
    if (Date.now() - started > patienceMs)
      throw new Error(
        `The OSDs of ${behind.spec.node} have not been compared with the spec. Check that the provisioner is running.`,
      );
  }
}

/** Implements `spirula rebuild`. With --node or --drifted it makes one operation for each disk, one after the other. */
export async function rebuild(names: string[], options: RebuildOptions): Promise<void> {
  const { node, drifted, acceptDegraded, pace } = options;
  if (names.length > 0 && !drifted) return operate('Rebuild', names, options);
  if (names.length > 0 || (node === undefined && !drifted))
    throw new UsageError('Name OSDs such as osd.3 or one NODE:DISK, or else give --node, --drifted or both.');
  if (options.cancel || options.follow || options.wait !== 'done')
    throw new UsageError('--cancel, --follow and --wait need an OSD, because each disk has an operation of its own.');

  const session = await Session.open(options);
  // A rebuild that an interrupted run has left is followed to its end first, because forecasts would count it as a loss.
  for (const operation of options.dryRun ? [] : await session.runningOperations())
    if (operation.spec.action === 'Rebuild') await watch(session, operation, options);
  const disks = (await comparedNodes(session, node))
    .flatMap(({ status }) => [...Map.groupBy(status.osds ?? [], ({ disk }) => disk?.id).values()])
    .filter((osds) => !drifted || osds.some(needsRebuild));
  if (disks.length === 0) return show(options, { rebuilds: [] }, () => ['No OSD needs a rebuild.']);
  if (!options.yes && !options.dryRun) requireTerminal('A rebuild destroys each OSD, and makes it again.');

  const specFor = (osds: NodeOsd[]): OsdOperationSpec => ({
    cluster: session.name,
    action: 'Rebuild',
    target: { osds: osds.map(({ id }) => id), uuids: osds.map(({ uuid }) => uuid) },
    acceptDegraded,
    pace,
  });
  const running = await session.runningOperations();
  const operationOn = (osds: NodeOsd[]): OsdOperation | undefined =>
    running.find((operation) => osds.some(({ id }) => osdIdsOf(operation).includes(id)));
  const passOver = (osds: NodeOsd[], why: string): void => {
    remark(`Not rebuilt: ${osdNames(osds.map(({ id }) => id))}. ${why}`);
    process.exitCode = 1;
  };

  const rebuilds = [];
  const lines: string[] = [];
  for (const osds of disks) {
    const other = operationOn(osds);
    if (other) {
      passOver(osds, `The operation ${other.metadata.name} is at work on it.`);
      continue;
    }
    const spec = specFor(osds);
    const status = await preview(session, spec);
    const { forecast } = status;
    if (!forecast || !goesAhead(forecast)) {
      passOver(osds, reconcileStatusOf(status)?.message ?? '');
      continue;
    }
    const drift = osds[0]?.drift;
    rebuilds.push({ spec, drift, forecast });
    lines.push(
      ...summary(spec, status.preview ?? [], forecast),
      ...(drift ? [`Differs:      ${describeDrift(drift)}`] : []),
      '',
    );
  }
  if (options.dryRun) return show(options, { dryRun: true, rebuilds }, () => [...lines, 'Nothing was changed.']);
  if (rebuilds.length > 0)
    await confirm(session.kube, options, lines, `Rebuild ${plural(rebuilds.length, 'disk')}, one after the other?`);
  if (rebuilds.length > 1)
    remark('If this command is interrupted, the rebuild that is under way goes on, and no other begins.');
  // Any failure from here on ends the run, since a cancel or a fault should not be followed by more destroys.
  for (const { spec } of rebuilds) await submit(session, spec, options);
}
