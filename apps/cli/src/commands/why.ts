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
  type OsdOperation,
  type OsdRecord,
  plural,
  type ReportedOsd,
  serviceFor,
} from '@spirula/api';
import { nameDisk, osdsOn, unconfirmedDisks } from '@spirula/disks';
import { resolveName } from '../names.ts';
import { readReport } from '../needs/read.ts';
import { operationView } from '../operations/follow.ts';
import { show, waitLine } from '../output.ts';
import { homeOf, rookOsds, type RookOsdView } from '../rook-osds.ts';
import { type GlobalOptions, parseOsd, Session } from '../session.ts';
import { stateView } from '../state-view.ts';
import { findNode, requireOneDisk } from './disks.ts';

interface Answer {
  answer: string;
  details?: string[];
  /** The end of the log of a prepare that failed. */
  log?: string;
  /** What the answer says, for scripts. */
  facts: object;
}

export async function why(subject: string, options: GlobalOptions): Promise<void> {
  // A word that is meant as an OSD and is none is refused before Kubernetes is asked.
  if (subject.startsWith('osd.')) parseOsd(subject);
  const session = await Session.open(options);
  const nodes = await session.nodes();
  const named = resolveName(nodes, subject);
  const found =
    named.kind === 'osd'
      ? await aboutOsd(session, nodes, named.id)
      : named.kind === 'disk'
        ? aboutDisk(findNode(nodes, named.node), named.disk)
        : await aboutPlace(session, nodes, named.name);
  const { answer, details = [], log, facts } = found;
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  show(options, { subject, answer, details: found.details, log, ...facts }, () => [
    answer,
    ...indented(details),
    ...(log ? ['The end of the prepare log:', ...indented(log.split('\n'))] : []),
  ]);
}

function sentence(status: CommonStatus): string {
  const { message, waiting } = stateView(status);
  return waiting ? `${message} ${waitLine(waiting)}` : message;
}

async function aboutPlace(session: Session, nodes: OsdNode[], name: string): Promise<Answer> {
  const set = session.cluster.status.deviceSets?.find((one) => one.name === name);
  if (set)
    return {
      answer: `The device set ${name} has ${set.osds} of ${plural(set.wanted, 'OSD')}. ${sentence(set)}`,
      facts: { kind: 'deviceSet', deviceSet: name, wanted: set.wanted, osds: set.osds, ...stateView(set) },
    };
  const isOwn = nodes.some(({ spec }) => spec.node === name);
  const rooks = isOwn ? [] : (await rookOsds(session)).filter((osd) => homeOf(osd) === name);
  if (rooks.length > 0)
    return {
      answer: `Rook runs ${plural(rooks.length, 'OSD')} for ${name}, which is not in the OsdCluster.`,
      details: rooks.map(aboutRooks),
      facts: { kind: 'node', node: name, rookOsds: rooks },
    };
  return aboutNode(findNode(nodes, name));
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
    facts: {
      kind: 'node',
      node: spec.node,
      ...stateView(status),
      osds: status.osds?.map(({ id }) => id) ?? [],
      unusedDisks: unused,
    },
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
    return {
      answer: `The disk that was ${describeDisk(meant)} ${where} ${spec.node}. ${held}`,
      facts: { kind: 'disk', node: spec.node, present: false, ...meant, osdIds: ids },
    };
  }
  if (!disk)
    throw new Error(`${spec.node} has no disk ${name}. It has: ${disks.map((one) => one.path).join(', ') || 'none'}.`);
  const verdict = disk.use === 'skip' ? 'is not used' : `is a ${disk.use} disk`;
  return {
    answer: `${describeDisk(disk)} on ${spec.node} ${verdict}: ${disk.reason.replace(/\.$/, '')}.`,
    facts: { kind: 'disk', node: spec.node, present: true, ...disk },
    log: failures.find((failure) => failure.disk.id === disk.id)?.log,
  };
}

async function aboutOsd(session: Session, nodes: OsdNode[], id: number): Promise<Answer> {
  const [record, [operation], report] = await Promise.all([
    session.osd(id),
    session.runningOperations(id),
    readReport(session).catch(() => undefined),
  ]);
  const reported = report?.osds.find((osd) => osd.id === id);
  const troubles = session.cluster.status.troubles?.filter(({ osd }) => osd === id) ?? [];
  const { node, disk, deviceSet } = record ?? {};
  const facts = {
    kind: 'osd',
    ...reported,
    id,
    node,
    disk,
    deviceSet,
    troubles,
    operation: operation && operationView(operation),
  };
  return { ...(await explainOsd(session, nodes, { id, record, operation, reported })), facts };
}

async function explainOsd(
  session: Session,
  nodes: OsdNode[],
  {
    id,
    record,
    operation,
    reported,
  }: { id: number; record?: OsdRecord; operation?: OsdOperation; reported?: ReportedOsd },
): Promise<Omit<Answer, 'facts'>> {
  if (operation && isHandover(operation.spec))
    return {
      answer: `osd.${id} is being ${isAdoption(operation.spec) ? 'adopted' : 'released'}. ${sentence(operation.status)}`,
    };
  const rooks = record ? undefined : (await rookOsds(session)).find((osd) => osd.id === id);
  if (rooks) return { answer: aboutRooks(rooks) };
  if (!record && reported)
    return {
      answer: `osd.${id}, at ${reported.location || 'no place in CRUSH'}, is ${reported.state} and ${reported.in ? 'in' : 'out'}. The OsdCluster ${session.name} does not run it.`,
    };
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
