import {
  describeTarget,
  fitName,
  goesAhead,
  isCopy,
  isHandover,
  osdIdsOf,
  OsdOperation,
  type OsdOperationSpec,
  type OsdOperationStatus,
  type OsdRecord,
  reconcileStatusOf,
  replaceRefusal,
  type Target,
} from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { operationView } from '../operations/follow.ts';
import { preview, summary } from '../operations/preview.ts';
import { change, verbOf, watch, type WatchOptions } from '../operations/running.ts';
import { parseDisk, parseTarget, runningOn, type TargetOptions } from '../operations/target.ts';
import { remark, show } from '../output.ts';
import { createRequest } from '../requester.ts';
import { Session } from '../session.ts';

type Action = 'Replace' | 'Rebuild' | 'Remove' | 'CopyAndRemove';
type Choices = Pick<OsdOperationSpec, 'acceptDegraded' | 'pace' | 'keepData' | 'anyTime'>;

export interface OperateOptions extends WatchOptions, TargetOptions, Omit<Choices, 'anyTime'> {
  now?: boolean;
  with?: string;
  follow?: boolean;
  yes?: boolean;
}

const words = {
  Replace: { noun: 'replacement', doing: 'Replacing' },
  CopyAndRemove: { noun: 'replacement', doing: 'Replacing' },
  Rebuild: { noun: 'rebuild', doing: 'Rebuilding' },
  Remove: { noun: 'removal', doing: 'Removing' },
};

/** Implements `spirula replace`, `rebuild` and `remove`, which start an operation or act on the one that is running. */
export async function operate(action: Action, names: string[], options: OperateOptions): Promise<void> {
  const target = parseTarget(names, options);
  const successor = options.with === undefined ? undefined : parseSuccessor(options.with, target);
  const session = await Session.open(options);
  const { acceptDegraded, pace, keepData, now: anyTime } = options;
  const choices = { acceptDegraded, pace, keepData, anyTime };
  const found = await runningOn(session, target);
  // A proposed replacement holds no OSD, and is withdrawn once another operation has taken its OSDs.
  const merelyProposed = found?.spec.action === 'Replace' && found.spec.proposed && !found.spec.approved;
  // A replacement that only waits for its disk gives way to a removal.
  const givesWay = action === 'Remove' && found?.status.phase === 'ReadyForSwap';
  const current = (merelyProposed || givesWay) && !options.cancel && !options.follow ? undefined : found;
  const what = describeTarget(target);
  if (!current) {
    const isNodeSwap = action === 'Replace' && options.node !== undefined;
    if (options.cancel || options.follow || isNodeSwap)
      throw new Error(`No ${words[action].noun} of ${what} is running.`);
    return start(session, { cluster: session.name, action, target, with: successor, ...choices }, options);
  }

  const { name } = current.metadata;
  const amends = Object.values(choices).some((choice) => choice !== undefined);
  // If the user names an OSD that the running operation does not hold, the user asks for more than that operation will
  // do.
  const covers = (target.osds ?? []).every((id) => osdIdsOf(current).includes(id));
  const verb = verbOf(current.spec);
  if (verb === verbOf({ action }) && covers) {
    if (options.cancel) return amend(session, current, { cancel: true }, options);
    if (amends) return amend(session, current, choices, options);
    if (options.follow) return watch(session, current, options);
  }
  if (current.spec.proposed && current.spec.action === 'Remove' && !current.status.osds)
    throw new Error(
      `The removal of ${current.spec.target.node} is proposed. Run "spirula approve ${name}", or cancel it.`,
    );
  if (isHandover(current.spec))
    throw new Error(`The operation ${name} is moving ${what} to or from Rook. Let it finish.`);
  const again = `spirula ${verb} ${argumentsFor(covers ? target : current.spec.target)}`;
  throw new Error(
    `The operation ${name} already holds ${covers ? what : `some of ${what}`}. Watch it with "${again} --follow", or stop it with --cancel.`,
  );
}

/** Implements `spirula replace`. With --with, the data is copied to a new OSD, and the old one is then removed. */
export function replace(names: string[], options: OperateOptions): Promise<void> {
  if (options.with !== undefined) return operate('CopyAndRemove', names, options);
  if (options.node !== undefined && !options.cancel && !options.follow && !options.now && options.pace === undefined)
    throw new UsageError('A whole node is replaced by copying it to another. Name that one with --with NODE.');
  return operate('Replace', names, options);
}

/** A whole node must be replaced with a whole node, so that a forgotten disk name cannot claim all of a node's new OSDs. */
function parseSuccessor(word: string, { node, device }: Target): OsdOperationSpec['with'] {
  if (node === undefined || device !== undefined || word.includes(':')) return parseDisk(word);
  if (word === node || word === '') throw new UsageError(`--with needs another node than ${node}, or a NODE:DISK.`);
  return { node: word };
}

function argumentsFor({ osds, node, device, deviceSet }: Target): string {
  if (osds) return osds.map((id) => `osd.${id}`).join(' ');
  if (deviceSet !== undefined) return `--device-set ${deviceSet}`;
  return device === undefined ? `--node ${node}` : `${node}:${device}`;
}

async function amend(
  session: Session,
  operation: OsdOperation,
  spec: Partial<OsdOperationSpec>,
  options: OperateOptions,
): Promise<void> {
  const { name } = operation.metadata;
  if (spec.acceptDegraded && !options.dryRun) {
    if (!options.yes) requireTerminal('--accept-degraded destroys without a full drain.');
    const { osds, preview: proposed = [] } = operation.status;
    const lines = summary({ ...operation.spec, acceptDegraded: true }, osds ?? proposed);
    await confirm(session.kube, options, lines, `Let ${name} go ahead?`);
  }
  const changed = await change(session, name, spec, options.dryRun);
  if (!options.dryRun) return watch(session, changed, options);
  show(options, { dryRun: true, ...operationView(changed) }, () => [
    `Would ${spec.cancel ? 'cancel' : 'change'} ${name}.`,
  ]);
}

async function start(session: Session, spec: OsdOperationSpec, options: OperateOptions): Promise<void> {
  const { action, target } = spec;
  const records = await recordsOf(session, spec);
  // The uuids tie the request to the OSDs that the user confirmed. If the uuid of any OSD is missing, the request
  // cannot succeed. But only the remover can ask Ceph whether that OSD is unknown or someone else's, so the CLI leaves
  // the refusal to the remover.
  let uuids = target.osds && records.map(({ uuid }) => uuid);
  if (options.dryRun) return dryRun(session, spec, records, options);
  let lines: string[] = [];
  if (!options.yes) {
    requireTerminal(`${words[action as Action].doing} ${describeTarget(target)} destroys it.`);
    const status = await preview(session, spec);
    const { preview: osds = [], forecast } = status;
    const stranger = forecast?.osds.find((id) => !osds.some((osd) => osd.id === id));
    if (stranger !== undefined) throw session.notRun(stranger);
    const onlyAwaitsDisks = action === 'Replace' && osds.length > 0 && osds.every(({ before }) => before.destroyed);
    if (!onlyAwaitsDisks) requireConsent(status);
    lines = summary(spec, osds, forecast);
    uuids = osds.map(({ uuid }) => uuid);
  }
  const question = spec.with
    ? `Replace ${describeTarget(target)} with ${describeTarget(spec.with)}?`
    : `${action} ${describeTarget(target)}?`;
  await confirm(session.kube, options, lines, question);
  return submit(session, { ...spec, target: { ...target, uuids } }, options);
}

/** Creates the operation, and follows it. */
export async function submit(session: Session, spec: OsdOperationSpec, options: WatchOptions): Promise<void> {
  return watch(session, await create(session, spec), options);
}

export function create(session: Session, spec: OsdOperationSpec): Promise<OsdOperation> {
  const { action, target } = spec;
  const about = target.osds ? `osd-${target.osds[0]}` : fitName(target.node ?? target.deviceSet ?? '', 40);
  const metadata = {
    generateName: `${isCopy(spec) ? 'copy' : action.toLowerCase()}-${about}-`,
    namespace: session.namespace,
  };
  return createRequest(session.kube, OsdOperation, { metadata, spec });
}

async function recordsOf(session: Session, { action, target }: OsdOperationSpec): Promise<OsdRecord[]> {
  const records = (await Promise.all((target.osds ?? []).map((id) => session.osd(id)))).flatMap((one) => one ?? []);
  const nodes = action === 'Replace' && records.length > 0 ? await session.nodes() : [];
  for (const { spec, status } of nodes) {
    const here = records.filter(({ node }) => node === spec.node);
    const refusal = here.map((record) => replaceRefusal(target, record, status.osds ?? [])).find(Boolean);
    if (refusal) throw new Error(refusal.message);
  }
  return records;
}

function requireConsent(status: OsdOperationStatus): void {
  if (!status.forecast || !goesAhead(status.forecast))
    throw new Error(`Refused: ${reconcileStatusOf(status)?.message}`);
}

async function dryRun(
  session: Session,
  spec: OsdOperationSpec,
  records: OsdRecord[],
  options: OperateOptions,
): Promise<void> {
  const [osd] = records;
  const status = await preview(session, spec).catch((error: unknown) => {
    // The OSDs' records show what a replacement would take, so its dry run also works for a user who may only read, and
    // while the services are down.
    if (spec.action !== 'Replace' || records.length !== spec.target.osds?.length) throw error;
    remark(`warning: ${messageOf(error)}`);
    return undefined;
  });
  if (status && !status.forecast) requireConsent(status);
  const { forecast, preview: osds = records } = status ?? {};
  const pinned = { ...spec, target: { ...spec.target, uuids: osds.map(({ uuid }) => uuid) } };
  show(options, { dryRun: true, spec: pinned, osd, osds, forecast }, () => [
    ...summary(spec, osds, forecast),
    'Nothing was changed.',
  ]);
  if (status) requireConsent(status);
}
