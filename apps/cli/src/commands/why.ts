import {
  type CommonStatus,
  describeBacking,
  describeDisk,
  isAdoption,
  isHandover,
  isRebuild,
  isRemoval,
  osdNames,
  type OsdNode,
  plural,
  serviceFor,
} from '@spirula/api';
import { nameDisk, osdsOn, unconfirmedDisks } from '@spirula/disks';
import { show, waitLine } from '../output.ts';
import { homeOf, rookOsds, type RookOsdView } from '../rook-osds.ts';
import { type GlobalOptions, parseOsd, Session } from '../session.ts';
import { findNode, requireOneDisk } from './disks.ts';
import { stateView } from './status.ts';

interface Answer {
  answer: string;
  details?: string[];
  /** The end of the log of a prepare that failed. */
  log?: string;
}

export async function why(subject: string, options: GlobalOptions): Promise<void> {
  const id = subject.startsWith('osd.') ? parseOsd(subject) : undefined;
  const session = await Session.open(options);
  const found = id === undefined ? await aboutNodeOrDisk(session, subject) : await aboutOsd(session, id);
  const { answer, details = [], log } = found;
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  show(options, { subject, ...found }, () => [
    answer,
    ...indented(details),
    ...(log ? ['The end of the prepare log:', ...indented(log.split('\n'))] : []),
  ]);
}

function sentence(status: CommonStatus): string {
  const { message, waiting } = stateView(status);
  return waiting ? `${message} ${waitLine(waiting)}` : message;
}

async function aboutNodeOrDisk(session: Session, subject: string): Promise<Answer> {
  const [, name = '', disk] = /^([^:]*)(?::(.+))?/.exec(subject) ?? [];
  const set = session.cluster.status.deviceSets?.find((one) => one.name === subject);
  if (set)
    return { answer: `The device set ${subject} has ${set.osds} of ${plural(set.wanted, 'OSD')}. ${sentence(set)}` };
  const nodes = await session.nodes();
  const isOwn = nodes.some(({ spec }) => spec.node === name);
  const rooks = isOwn ? [] : (await rookOsds(session)).filter((osd) => homeOf(osd) === name);
  if (rooks.length > 0)
    return {
      answer: `Rook runs ${plural(rooks.length, 'OSD')} for ${name}, which is not in the OsdCluster.`,
      details: rooks.map(aboutRooks),
    };
  const node = findNode(nodes, name);
  return disk === undefined ? aboutNode(node) : aboutDisk(node, disk);
}

function aboutRooks({ id, node, deviceSet, path, ...osd }: RookOsdView): string {
  const where = deviceSet === undefined ? `on ${path} of ${node}` : `in the device set ${deviceSet}`;
  const state =
    osd.up === undefined
      ? ''
      : ` and is ${osd.up ? 'up' : 'down'}${osd.in === undefined ? '' : osd.in ? ' and in' : ' and out'}`;
  return `osd.${id}, ${where}, is run by Rook${state}.`;
}

function aboutNode({ spec, status }: OsdNode): Answer {
  const unused = (status.disks ?? []).filter(({ use }) => use === 'skip');
  return {
    answer: `${spec.node} has ${plural(status.osds?.length ?? 0, 'OSD')} and ${plural(unused.length, 'unused device')}. ${sentence(status)}`,
    details: [
      ...unused.map((disk) => `${describeDisk(disk)}: ${disk.reason}`),
      ...(status.warnings ?? []).map(({ path, message }) => `${path}: ${message}`),
    ],
    log: status.failures?.findLast(({ disk, log }) => log && unused.some(({ id }) => id === disk.id))?.log,
  };
}

function aboutDisk(node: OsdNode, name: string): Answer {
  const { spec, status } = node;
  const { disks = [], failures = [] } = status;
  const [meant] = requireOneDisk(node, name);
  // Each path of a multipath disk has a row of its own.
  const rows = disks.filter(({ id }) => id === meant?.id);
  const disk =
    rows.find(({ path }) => [name, `/dev/${name}`].includes(path)) ?? rows.find(({ path }) => path === meant?.path);
  if (meant && !status.inventory?.some(({ id }) => id === meant.id)) {
    const ids = osdsOn(status, [meant]).map(({ id }) => id);
    const places = unconfirmedDisks(status, meant).map(({ path }) => path);
    const where = places.length > 0 ? `may be ${places.join(' or ')} of` : 'is gone from';
    const held = ids.length > 0 ? `It held ${osdNames(ids)}.` : 'It is retired.';
    return { answer: `The disk that was ${describeDisk(meant)} ${where} ${spec.node}. ${held}` };
  }
  if (!disk)
    throw new Error(`${spec.node} has no disk ${name}. It has: ${disks.map((one) => one.path).join(', ') || 'none'}.`);
  const verdict = disk.use === 'skip' ? 'is not used' : `is a ${disk.use} disk`;
  return {
    answer: `${describeDisk(disk)} on ${spec.node} ${verdict}: ${disk.reason.replace(/\.$/, '')}.`,
    log: failures.find((failure) => failure.disk.id === disk.id)?.log,
  };
}

async function aboutOsd(session: Session, id: number): Promise<Answer> {
  const [record, nodes, [operation]] = await Promise.all([
    session.osd(id),
    session.nodes(),
    session.runningOperations(id),
  ]);
  if (operation && isHandover(operation.spec))
    return {
      answer: `osd.${id} is being ${isAdoption(operation.spec) ? 'adopted' : 'released'}. ${sentence(operation.status)}`,
    };
  const rooks = record ? undefined : (await rookOsds(session)).find((osd) => osd.id === id);
  if (rooks) return { answer: aboutRooks(rooks) };
  if (!record) throw session.notRun(id);
  const details = session.cluster.status.troubles
    ?.filter(({ osd, kind }) => osd === id && kind !== 'Down')
    .map(({ message, next }) => `${message} ${next}`);
  const node = nodes.find(({ spec }) => spec.node === record.node)?.status;
  const log = node?.failures?.findLast(({ osds }) => osds.some(({ keptId }) => keptId === id))?.log;
  if (operation && serviceFor(operation.spec) === 'maintainer')
    return {
      answer: `osd.${id} is in the operation ${operation.metadata.name}. ${sentence(operation.status)}`,
      details,
    };
  if (operation)
    return {
      answer: `osd.${id} ${operation.status.osds ? 'is being' : 'is to be'} ${isRemoval(operation.spec) ? 'removed' : isRebuild(operation.spec) ? 'rebuilt' : 'replaced'} (${operation.status.phase ?? 'Pending'}). ${sentence(operation.status)}`,
      details,
      log,
    };

  const place = node && record.disk ? `${nameDisk(node, record.disk)} of ${record.node}` : describeBacking(record);
  const entry = record.claims ? undefined : node?.osds?.find((osd) => osd.id === id);
  if (entry)
    return {
      answer:
        `osd.${id}, on ${place}, is ${entry.state.toLowerCase()} and ${entry.in ? 'in' : 'out'}. ${entry.message ?? ''}`.trim(),
      details,
      log,
    };
  const set = session.cluster.status.deviceSets?.find(({ name }) => name === record.deviceSet);
  return { answer: `osd.${id} is on ${place}, in the device set ${record.deviceSet}. ${sentence(set ?? {})}`, details };
}
