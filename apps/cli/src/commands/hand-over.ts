import { describeTarget, fitName, isHandover, OsdOperation, reconcileStatusOf, type Target } from '@spirula/api';
import { hostnameOf, hostOf } from '@spirula/disks';
import { listRookOsds, Node } from '@spirula/kube';
import { UsageError } from '../errors.ts';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { follow, type OperationView, operationView } from '../operations/follow.ts';
import { preview } from '../operations/preview.ts';
import { change } from '../operations/running.ts';
import type { TargetOptions } from '../operations/target.ts';
import { show } from '../output.ts';
import { createRequest } from '../requester.ts';
import { type GlobalOptions, Session } from '../session.ts';

type Action = 'Adopt' | 'Release';

export interface HandoverOptions extends GlobalOptions, TargetOptions {
  all?: boolean;
  yes?: boolean;
  cancel?: boolean;
  dryRun?: boolean;
  wait: 'done' | 'none';
}

const wholeOf = (target: Target): string => describeTarget(target, 'the device set');

/**
 * Implements `spirula adopt` and `spirula release`, which run one operation for each node or device set, in turn. If
 * the command is repeated, it follows the operations that are already running.
 */
export async function handOver(action: Action, options: HandoverOptions): Promise<void> {
  const { node, deviceSet, all, cancel, dryRun, yes } = options;
  if ([node, deviceSet, all].filter(Boolean).length !== 1)
    throw new UsageError('Name one of --node, --device-set and --all.');
  const session = await Session.open(options);
  const running = (await session.runningOperations()).filter(({ spec }) => isHandover(spec) && spec.action === action);
  const runningOn = (target: Target): OsdOperation | undefined =>
    running.find(({ spec }) => wholeOf(spec.target) === wholeOf(target));
  const targets = all
    ? unique([...running.map(({ spec }) => spec.target), ...(cancel ? [] : await everyTarget(session, action))])
    : [{ node, deviceSet }];
  if (cancel && !targets.some(runningOn))
    throw new Error(`No such ${action === 'Adopt' ? 'adoption' : 'release'} is running.`);
  if (targets.length === 0)
    throw new Error(`${action === 'Adopt' ? 'Rook' : 'Spirula'} runs no OSD in ${session.namespace}.`);
  const specFor = (target: Target): OsdOperation['spec'] => ({ cluster: session.name, action, target });

  if (!dryRun && !yes && !targets.every(runningOn))
    requireTerminal(`This restarts every OSD of ${targets.map(wholeOf).join(', ')}.`);
  // Every target is checked before any operation begins, so that a refusal leaves nothing half done.
  const forecasts = [];
  for (const target of targets.filter((one) => !runningOn(one))) {
    const status = await preview(session, specFor(target));
    forecasts.push({
      target,
      allowed: status.phase === 'Completed',
      message: reconcileStatusOf(status)?.message,
      osds: status.moves,
    });
  }
  const lines = forecasts.map(({ target, message }) => `${wholeOf(target)}: ${message}`);
  if (dryRun)
    show(options, { dryRun: true, forecasts, running: running.map(operationView) }, () => [
      ...lines,
      'Nothing was changed.',
    ]);
  const refused = forecasts.find(({ allowed }) => !allowed);
  if (refused) throw new Error(`Refused: ${refused.message}`);
  if (dryRun) return;
  if (lines.length > 0) {
    const wholes = forecasts.map(({ target }) => wholeOf(target)).join(', ');
    await confirm(session.kube, options, lines, `${action} the OSDs of ${wholes}?`);
  }

  const views: OperationView[] = [];
  let failed: OperationView | undefined;
  for (const target of targets) {
    const generateName = `${action.toLowerCase()}-${fitName(target.node ?? target.deviceSet ?? '', 40)}-`;
    const manifest = { metadata: { generateName, namespace: session.namespace }, spec: specFor(target) };
    const current = runningOn(target) ?? (await createRequest(session.kube, OsdOperation, manifest));
    const first = cancel ? await change(session, current.metadata.name, { cancel: true }) : current;
    const view = operationView(
      await follow(
        session.kube,
        first,
        options.output === 'json' ? process.stderr : process.stdout,
        ({ phase, waiting }) =>
          options.wait === 'none' ? phase !== undefined : !cancel && waiting?.reason === 'AwaitingRook',
      ),
    );
    views.push(view);
    if (view.phase === 'Refused' || (view.phase === 'Cancelled' && !cancel)) failed = view;
    if (failed) break;
  }
  const waits = views.flatMap(({ waiting }) => (waiting ? `${waiting.message} ${waiting.next}` : []));
  if (options.output === 'json' || waits.length > 0) show(options, { operations: views }, () => waits);
  if (failed) throw new Error(`${failed.phase}: ${failed.message}`);
}

const unique = (targets: Target[]): Target[] => [
  ...new Map(targets.map((target) => [wholeOf(target), target])).values(),
];

async function everyTarget(session: Session, action: Action): Promise<Target[]> {
  if (action === 'Release') {
    const nodes = (await session.nodes()).filter(({ status }) => status.osds?.length);
    const sets = (session.cluster.status.deviceSets ?? []).filter(({ osds }) => osds > 0);
    return [...nodes.map(({ spec }) => ({ node: spec.node })), ...sets.map(({ name }) => ({ deviceSet: name }))];
  }
  const hosts = (await session.kube.list(Node, '')).map(hostOf);
  return (await listRookOsds(session.kube, session.namespace)).map(({ deviceSet, hostname }) =>
    deviceSet === undefined
      ? { node: hosts.find((host) => hostnameOf(host) === hostname)?.name ?? hostname }
      : { deviceSet },
  );
}
