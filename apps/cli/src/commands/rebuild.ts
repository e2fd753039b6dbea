import {
  needsRebuild,
  type NodeOsd,
  osdIdsOf,
  osdNames,
  type OsdNode,
  type OsdOperationSpec,
  plural,
  reconcileStatusOf,
  type Target,
} from '@spirula/api';
import { describeDrift, findDisk, osdsOn } from '@spirula/disks';
import { pause } from '@spirula/runtime';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { preview, summary } from '../operations/preview.ts';
import { verbOf, watch } from '../operations/running.ts';
import { parseTarget, runningOn } from '../operations/target.ts';
import { remark, show } from '../output.ts';
import { Session } from '../session.ts';
import { findNode } from './disks.ts';
import { operate, type OperateOptions, submit } from './operate.ts';

export interface RebuildOptions extends OperateOptions {
  drifted?: boolean;
  destroy?: boolean;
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

/** Whether the spec can be met by changing an OSD's database or class, which keeps its data. */
const isMendable = (osd: NodeOsd): boolean =>
  osd.drift?.some(({ setting }) => setting === 'deviceClass' || !needsRebuild(osd)) ?? false;

/** Returns the operations that make the OSDs of one disk match the spec, in the order in which they are to run. */
function specsFor(cluster: string, osds: NodeOsd[], options: RebuildOptions): OsdOperationSpec[] {
  const { acceptDegraded, pace, now: anyTime, destroy } = options;
  const targetOf = (some: NodeOsd[]): Target => ({
    osds: some.map(({ id }) => id),
    uuids: some.map(({ uuid }) => uuid),
  });
  const mended = destroy ? [] : osds.filter(isMendable);
  const inPlace = mended.map((osd): OsdOperationSpec => ({
    cluster,
    action: 'Reconfigure',
    target: targetOf([osd]),
    anyTime,
  }));
  const isEnough = mended.length > 0 && !osds.some(needsRebuild);
  return isEnough
    ? inPlace
    : [...inPlace, { cluster, action: 'Rebuild', target: targetOf(osds), acceptDegraded, pace, anyTime }];
}

/** Returns the OSDs that the words name, if the spec can be met without destroying them. */
async function mendableAmong(
  session: Session,
  names: string[],
  options: RebuildOptions,
): Promise<NodeOsd[] | undefined> {
  const target = parseTarget(names, options);
  if (options.destroy || options.cancel || options.follow || (await runningOn(session, target))) return undefined;
  const nodes = await comparedNodes(session, target.node);
  const osds = nodes.flatMap(({ status }) =>
    target.device === undefined
      ? (status.osds ?? []).filter(({ id }) => target.osds?.includes(id))
      : osdsOn(status, findDisk(status, target.device)),
  );
  return osds.length > 0 && osds.every(isMendable) && !osds.some(needsRebuild) ? osds : undefined;
}

/** Implements `spirula rebuild`. It makes one operation for each disk, or each OSD that keeps its data, one after the other. */
export async function rebuild(names: string[], options: RebuildOptions): Promise<void> {
  const { node, drifted } = options;
  if (names.length > 0 ? drifted : node === undefined && !drifted)
    throw new UsageError('Name OSDs such as osd.3 or one NODE:DISK, or else give --node, --drifted or both.');
  if (names.length === 0 && (options.cancel || options.follow || options.wait !== 'done'))
    throw new UsageError('--cancel, --follow and --wait need an OSD, because each disk has an operation of its own.');
  if (names.length > 0) parseTarget(names, options);

  const session = await Session.open(options);
  if (names.length > 0) {
    const osds = await mendableAmong(session, names, options);
    return osds ? inTurn(session, [osds], options) : operate('Rebuild', names, options);
  }
  // A rebuild that an interrupted run has left is followed to its end first, because forecasts would count it as a loss.
  for (const operation of options.dryRun ? [] : await session.runningOperations())
    if (verbOf(operation.spec) === 'rebuild') await watch(session, operation, options);
  const disks = (await comparedNodes(session, node))
    .flatMap(({ status }) => [...Map.groupBy(status.osds ?? [], ({ disk }) => disk?.id).values()])
    .filter((osds) => !drifted || osds.some(({ drift }) => drift));
  if (disks.length === 0) return show(options, { rebuilds: [] }, () => ['No OSD needs a rebuild.']);
  return inTurn(session, disks, options);
}

/** Forecasts the work on each of these disks, asks once, and then does what can be done. */
async function inTurn(session: Session, disks: NodeOsd[][], options: RebuildOptions): Promise<void> {
  if (!options.yes && !options.dryRun)
    requireTerminal('A rebuild stops each OSD, and may destroy it and make it again.');
  const running = (await session.runningOperations()).filter(({ spec }) => spec.action !== 'Fill');
  const rebuilds = [];
  const lines: string[] = [];
  for (const osds of disks)
    for (const spec of specsFor(session.name, osds, options)) {
      const ids = spec.target.osds ?? [];
      const other = running.find((operation) => ids.some((id) => osdIdsOf(operation).includes(id)));
      const status = other ? {} : await preview(session, spec);
      const { forecast, change } = status;
      const said = other
        ? `The operation ${other.metadata.name} is at work on it.`
        : (reconcileStatusOf(status)?.message ?? '');
      if (status.phase !== 'Completed') {
        remark(`Not rebuilt: ${osdNames(ids)}. ${said}`);
        process.exitCode = 1;
        continue;
      }
      const drift = osds.find(({ id }) => id === ids[0])?.drift;
      rebuilds.push({ spec, drift, forecast, change });
      const what = change ? [said] : summary(spec, status.preview ?? [], forecast);
      lines.push(...what, ...(drift ? [`Differs:      ${describeDrift(drift)}`] : []), '');
    }
  if (options.dryRun) return show(options, { dryRun: true, rebuilds }, () => [...lines, 'Nothing was changed.']);
  if (rebuilds.length > 0)
    await confirm(session.kube, options, lines, `Run ${plural(rebuilds.length, 'operation')}, one after the other?`);
  if (rebuilds.length > 1)
    remark('If this command is interrupted, the operation that is under way goes on, and no other begins.');
  // Any failure from here on ends the run, since a cancel or a fault should not be followed by more destroys.
  for (const { spec } of rebuilds) await submit(session, spec, options);
}
