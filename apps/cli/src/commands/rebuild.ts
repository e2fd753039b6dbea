import { needsRebuild, type NodeOsd, type OsdNode, type OsdOperationSpec, plural } from '@spirula/api';
import { describeDrift } from '@spirula/disks';
import { pause } from '@spirula/runtime';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { preview, summary } from '../operations/preview.ts';
import { remark, show } from '../output.ts';
import { Session } from '../session.ts';
import { findNode } from './disks.ts';
import { operate, type OperateOptions, requireConsent, submit } from './operate.ts';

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
  // One that an earlier run has begun goes on by itself, and the others wait for it.
  const waiting = disks.filter((osds) => osds.every(({ heldBy }) => heldBy === undefined));
  for (const [osd] of disks.filter((osds) => !waiting.includes(osds)))
    remark(`osd.${osd?.id} is passed over, because the operation ${osd?.heldBy} holds it.`);

  const rebuilds = [];
  const lines: string[] = [];
  for (const osds of options.yes && !options.dryRun ? [] : waiting) {
    const spec = specFor(osds);
    const status = await preview(session, spec);
    requireConsent(status);
    const { drift } = osds[0] ?? {};
    rebuilds.push({ spec, drift, forecast: status.forecast });
    lines.push(
      ...summary(spec, status.preview ?? [], status.forecast),
      ...(drift ? [`Differs:      ${describeDrift(drift)}`] : []),
      '',
    );
  }
  if (options.dryRun) return show(options, { dryRun: true, rebuilds }, () => [...lines, 'Nothing was changed.']);
  await confirm(session.kube, options, lines, `Rebuild ${plural(waiting.length, 'disk')}, one after the other?`);
  if (waiting.length > 1)
    remark('If this command is interrupted, the rebuild that is under way goes on, and no other begins.');
  for (const osds of waiting) await submit(session, specFor(osds), options);
}
