import { describeTarget, isRemoval, osdIdsOf, osdNames, type OsdOperation } from '@spirula/api';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { operationView } from '../operations/follow.ts';
import { summary } from '../operations/preview.ts';
import { change, watch, type WatchOptions } from '../operations/running.ts';
import { show } from '../output.ts';
import { osdIdIn, Session } from '../session.ts';

function namesOf(proposal: OsdOperation): (string | undefined)[] {
  const { metadata, spec } = proposal;
  return [metadata.name, ...(isRemoval(spec) ? [spec.target.node] : osdIdsOf(proposal).map((id) => `osd.${id}`))];
}

/**
 * Approves a proposed operation. If no name is given, the command takes the only proposal that exists, but then always
 * asks for confirmation.
 */
export async function approve(name: string | undefined, options: WatchOptions & { yes?: boolean }): Promise<void> {
  if (name === undefined && options.yes) throw new UsageError('With --yes, name the proposal, its node or its OSD.');
  const session = await Session.open(options);
  const proposals = (await session.runningOperations()).filter(({ spec, status }) => spec.proposed && !status.osds);
  const [operation, second] = proposals.filter(
    (proposal) => name === undefined || namesOf(proposal).some((own) => own === name || own === `osd.${osdIdIn(name)}`),
  );
  const known = proposals.map(({ metadata }) => metadata.name).join(', ');
  if (second) throw new UsageError(`Name one of the proposals: ${known}.`);
  if (!operation)
    throw new Error(
      known === '' ? 'Nothing is waiting for approval.' : `There is no proposal ${name}. There are: ${known}.`,
    );

  const { metadata, spec, status } = operation;
  const lines = summary(spec, status.preview ?? [], status.forecast);
  if (options.dryRun)
    return show(options, { dryRun: true, ...operationView(operation) }, () => [...lines, 'Nothing was changed.']);
  if (!options.yes)
    requireTerminal(
      `Approving ${metadata.name} destroys ${isRemoval(spec) ? `the OSDs of ${spec.target.node}` : osdNames(osdIdsOf(operation))}.`,
    );
  await confirm(session.kube, options, lines, `${spec.action} ${describeTarget(spec.target)}?`);
  return watch(session, await change(session, metadata.name, { approved: true }), options);
}
