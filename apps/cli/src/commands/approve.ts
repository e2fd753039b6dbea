import { describeTarget } from '@spirula/api';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { operationView } from '../operations/follow.ts';
import { summary } from '../operations/preview.ts';
import { change, watch, type WatchOptions } from '../operations/running.ts';
import { show } from '../output.ts';
import { Session } from '../session.ts';

/** With no name, this takes the only proposal there is, but then always asks. */
export async function approve(name: string | undefined, options: WatchOptions & { yes?: boolean }): Promise<void> {
  if (name === undefined && options.yes) throw new UsageError('With --yes, name the proposal or its node.');
  const session = await Session.open(options);
  const proposals = (await session.runningOperations()).filter(({ spec, status }) => spec.proposed && !status.osds);
  const [operation, second] = proposals.filter(
    ({ metadata, spec }) => name === undefined || [metadata.name, spec.target.node].includes(name),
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
  if (!options.yes) {
    requireTerminal(`Approving ${metadata.name} destroys the OSDs of ${spec.target.node}.`);
    await confirm(lines, `Remove ${describeTarget(spec.target)}?`);
  }
  return watch(session, await change(session, metadata.name, { approved: true }), options);
}
