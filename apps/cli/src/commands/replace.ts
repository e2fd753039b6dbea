import { createInterface } from 'node:readline/promises';
import {
  describeDisk,
  isFinal,
  isIrreversible,
  OsdOperation,
  type OsdOperationStatus,
  type OsdRecord,
  replaceRefusal,
} from '@spirula/api';
import { retryOnConflict } from '@spirula/kube';
import { UsageError } from '../errors.ts';
import { printable, remark, show } from '../output.ts';
import { type GlobalOptions, parseOsd, Session } from '../session.ts';
import { follow, operationView } from './follow.ts';

export interface ReplaceOptions extends GlobalOptions {
  cancel?: boolean;
  follow?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  wait: 'done' | 'swap' | 'none';
}

export async function replace(osd: string, options: ReplaceOptions): Promise<void> {
  const id = parseOsd(osd);
  const session = await Session.open(options);
  const running = await session.runningOperations(id);
  const current = running.find(({ status }) => status.osds) ?? running[0];
  if (options.cancel || options.follow) {
    if (!current) throw new Error(`No replacement of osd.${id} is running.`);
    return options.cancel ? cancel(session, current, options) : watch(session, current, options);
  }
  if (current) {
    const choices = `Watch it with "spirula replace osd.${id} --follow", or stop it with --cancel.`;
    throw new Error(`The operation ${current.metadata.name} already holds osd.${id}. ${choices}`);
  }
  return start(session, id, options);
}

async function start(session: Session, id: number, options: ReplaceOptions): Promise<void> {
  const record = await session.osd(id);
  // The uuid pins what was confirmed. With none the request cannot succeed, but only the
  // remover can ask Ceph whether the OSD is unknown or someone else's, so it is left to refuse.
  const target = { osds: [id], uuids: record ? [record.uuid] : [] };
  const spec = { cluster: session.name, action: 'Replace', target };
  if (record) {
    const neighbours = (await session.nodes()).find((node) => node.spec.node === record.node)?.status.osds ?? [];
    const refusal = replaceRefusal(target, record, neighbours);
    if (refusal) throw new Error(refusal.message);
    if (options.dryRun)
      return show(options, { dryRun: true, spec, osd: record }, () => [...summary(record), 'Nothing was changed.']);
    if (!options.yes) await confirm(record);
  } else if (options.dryRun) {
    throw session.notRun(id);
  }
  const metadata = { generateName: `replace-osd-${id}-`, namespace: session.namespace };
  return watch(session, await session.kube.create(OsdOperation, { metadata, spec }), options);
}

function summary({ id, uuid, disk, node, encrypted }: OsdRecord): string[] {
  return [
    `osd.${id} (uuid ${uuid}) is on ${disk ? describeDisk(disk) : 'a disk'} of ${node}${encrypted ? ', encrypted' : ''}.`,
    'Its data is moved to other OSDs. Once every PG is clean without it, it is stopped and destroyed.',
    'Its id and CRUSH place are kept for the next blank disk on that node.',
  ];
}

async function confirm(record: OsdRecord): Promise<void> {
  if (!process.stdin.isTTY)
    throw new UsageError(`Replacing osd.${record.id} destroys it. Without a terminal to ask on, pass --yes.`);
  remark(...summary(record));
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(printable(`Replace osd.${record.id}? [y/N] `)).catch(() => '');
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was changed.');
}

async function cancel(session: Session, operation: OsdOperation, options: ReplaceOptions): Promise<void> {
  const { name, namespace } = operation.metadata;
  const patched = await retryOnConflict(async () => {
    const fresh = await session.kube.get(OsdOperation, namespace, name);
    if (!fresh || isFinal(fresh.status.phase)) throw new Error(`The operation ${name} has already ended.`);
    if (isIrreversible(fresh.status.phase)) {
      throw new Error(
        `Too late to cancel ${name}: it is ${fresh.status.phase}, and a destroy cannot be undone. The id is kept for a new disk.`,
      );
    }
    return options.dryRun ? fresh : session.kube.patch(OsdOperation, fresh, { spec: { cancel: true } });
  });
  if (options.dryRun)
    return show(options, { dryRun: true, ...operationView(patched) }, () => [`Would cancel ${name}.`]);
  return watch(session, patched, options);
}

async function watch(session: Session, first: OsdOperation, options: ReplaceOptions): Promise<void> {
  const json = options.output === 'json';
  const tooLate = (status: OsdOperationStatus): string | undefined =>
    options.cancel ? status.cancelRefused : undefined;
  const enough = (status: OsdOperationStatus): boolean =>
    tooLate(status) !== undefined ||
    // Even without waiting, a refusal must reach the user.
    (options.wait === 'none' && status.phase !== undefined) ||
    (options.wait === 'swap' && ['ReadyForSwap', 'Provisioning'].includes(status.phase ?? ''));
  if (options.wait !== 'none' && process.stderr.isTTY)
    remark(`Following ${first.metadata.name}. Ctrl-C leaves it running.`);

  const operation = await follow(session.kube, first, json ? process.stderr : process.stdout, enough);
  const view = operationView(operation);
  if (json) show(options, view, () => []);
  const failed = isFinal(view.phase) && view.phase !== (options.cancel ? 'Cancelled' : 'Completed');
  const complaint = tooLate(operation.status) ?? (failed ? `${view.phase}: ${view.message}` : undefined);
  if (complaint !== undefined) throw new Error(complaint);
}
