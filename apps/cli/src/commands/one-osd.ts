import { isFinal, type OsdOperation, type OsdOperationSpec, osdSelector, shellNotice } from '@spirula/api';
import { Pod } from '@spirula/kube';
import { UsageError } from '../errors.ts';
import { kubectl, requireKubectl } from '../kubectl.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { follow } from '../operations/follow.ts';
import { change, watch, type WatchOptions } from '../operations/running.ts';
import { remark, show } from '../output.ts';
import { parseDuration } from '../arguments.ts';
import { type GlobalOptions, parseOsd, Session } from '../session.ts';
import { create, submit } from './operate.ts';

// This file implements the commands that work on one OSD by hand: restart, shell and logs.

interface StopOptions extends WatchOptions {
  yes?: boolean;
  follow?: boolean;
}

/**
 * Returns the request to stop an OSD, once the user has agreed to it. Returns undefined if there is nothing more to do,
 * because this was a dry run or was about an operation that is running.
 */
async function agreedStop(
  session: Session,
  id: number,
  action: 'Restart' | 'Shell',
  options: StopOptions,
): Promise<OsdOperationSpec | undefined> {
  const running = (await session.runningOperations(id)).find(({ spec }) => spec.action === action);
  if (options.cancel || options.follow) {
    if (!running) throw new Error(`No ${action.toLowerCase()} of osd.${id} is running.`);
    const operation = options.cancel
      ? await change(session, running.metadata.name, { cancel: true }, options.dryRun)
      : running;
    if (options.dryRun)
      show(options, { dryRun: true, name: operation.metadata.name }, () => [`Would end ${operation.metadata.name}.`]);
    else
      await watch(session, operation, { ...options, cancel: options.cancel && operation.status.phase !== 'Working' });
    return undefined;
  }
  const record = await session.osd(id);
  if (!record) throw session.notRun(id);
  const spec: OsdOperationSpec = { cluster: session.name, action, target: { osds: [id], uuids: [record.uuid] } };
  const until = action === 'Shell' ? 'It stays down until the shell ends.' : 'It is then started again.';
  const lines = [`osd.${id} is stopped under noout, once every PG can do without it. ${until}`];
  if (options.dryRun) {
    show(options, { dryRun: true, spec }, () => [...lines, 'Nothing was changed.']);
    return undefined;
  }
  if (!options.yes) requireTerminal(`This stops osd.${id}.`);
  await confirm(session.kube, options, lines, `Stop osd.${id}?`);
  return spec;
}

export async function restart(word: string, options: StopOptions): Promise<void> {
  const id = parseOsd(word);
  const session = await Session.open(options);
  const spec = await agreedStop(session, id, 'Restart', options);
  if (spec) await submit(session, spec, options);
}

export async function shell(
  word: string,
  command: string[],
  given: Omit<StopOptions, 'wait'> & { for: string },
): Promise<void> {
  const options = { ...given, wait: 'done' } as const;
  const id = parseOsd(word);
  const seconds = parseDuration('--for', options.for) / 1000;
  if (seconds < 10 || seconds > 86_400) throw new UsageError('--for takes from 10s to 24h.');
  if (!options.cancel && !options.dryRun) await requireKubectl();
  if (command.length === 0 && !process.stdin.isTTY && !options.cancel && !options.dryRun)
    throw new UsageError(
      `A shell needs a terminal. Without one, name a command: "spirula shell osd.${id} -- COMMAND".`,
    );
  const session = await Session.open(options);
  const spec = await agreedStop(session, id, 'Shell', options);
  if (!spec) return;

  const created = await create(session, { ...spec, seconds });
  const { name } = created.metadata;
  const end = (): Promise<OsdOperation> => change(session, name, { cancel: true });
  // Nobody would use a shell that opened after its user had left.
  const leave = (): void => void end().finally(() => process.exit(130));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, leave);
  // The command's own output is the result, so the progress goes to standard error.
  const open = await follow(session.kube, created, process.stderr, ({ pod }) => pod !== undefined);
  const { pod, steps } = open.status;
  if (pod === undefined) throw new Error(`No shell was opened. ${steps?.at(-1)?.message}`);

  const inside = command.length > 0 ? command : ['sh', '-c', `cat ${shellNotice}; exec bash`];
  const code = await kubectl(session, options, [
    'exec',
    process.stdin.isTTY ? '-it' : '-i',
    pod,
    '--container',
    'shell',
    '--',
    ...inside,
  ]);
  // The shell may have ended by itself, because its time was up.
  const ending = await end().catch(() => open);
  const { status } = await follow(
    session.kube,
    { ...ending, status: { ...ending.status, phase: 'Starting' } },
    process.stderr,
    () => false,
    steps?.length,
  );
  if (isFinal(status.phase) && status.phase !== 'Completed')
    throw new Error(`${status.phase}: ${status.steps?.at(-1)?.message}`);
  if (code !== 0 && command.length > 0) remark(`The command exited with ${code}.`);
  process.exitCode = command.length > 0 ? code : 0;
}

export async function logs(
  word: string,
  options: GlobalOptions & { follow?: boolean; previous?: boolean; tail: number },
): Promise<void> {
  const id = parseOsd(word);
  const session = await Session.open(options);
  const pods = await session.kube.list(Pod, session.namespace, osdSelector(session.name, id));
  const [pod] = pods.toSorted((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
  if (!pod)
    throw (await session.osd(id))
      ? new Error(`osd.${id} has no pod. "spirula why osd.${id}" says why.`)
      : session.notRun(id);
  const { name } = pod.metadata;
  if (options.follow) {
    await requireKubectl();
    process.exitCode = await kubectl(session, options, [
      'logs',
      name,
      '--container',
      'osd',
      '--follow',
      `--tail=${options.tail}`,
    ]);
    return;
  }
  const text = await session.kube.logOf(pod, options.tail, {
    container: 'osd',
    previous: String(options.previous ?? false),
  });
  const lines = text.trimEnd().split('\n');
  show(options, { osd: id, pod: name, lines }, () => lines);
}
