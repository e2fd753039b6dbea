import {
  formatBytes,
  isFinal,
  osdIdsOf,
  OsdNode,
  osdNodeName,
  OsdOperation,
  type OsdOperationStatus,
  type Phase,
  type Progress as Left,
  reconcileStatusOf,
  serviceFor,
  type Target,
} from '@spirula/api';
import { swapAdvice, swappedDisk } from '@spirula/disks';
import type { Kube } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { duration } from '../output.ts';
import { Progress } from '../progress.ts';

const pollMs = 250;
const unseenAfterMs = 5000;

export interface OperationView extends Pick<
  OsdOperationStatus,
  'waiting' | 'progress' | 'osds' | 'steps' | 'cancelRefused' | 'forecast'
> {
  name: string;
  action: string;
  target: Target;
  osdIds: number[];
  phase: Phase;
  reason?: string;
  message?: string;
}

export function operationView(operation: OsdOperation): OperationView {
  const { metadata, spec, status } = operation;
  const { phase = 'Pending', waiting, progress, osds, steps, cancelRefused, forecast } = status;
  const { reason, message } = reconcileStatusOf(status) ?? {};
  return {
    name: metadata.name,
    action: spec.action,
    target: spec.target,
    osdIds: osdIdsOf(operation),
    phase,
    reason,
    message,
    waiting,
    progress,
    osds,
    steps,
    cancelRefused,
    forecast,
  };
}

export function progressLine(left: Left | undefined): string | undefined {
  if (!left?.bytesLeft) return undefined;
  const ms = left.finishAt === undefined ? 0 : Date.parse(left.finishAt) - Date.now();
  const share = 1 - left.bytesLeft / (left.bytesTotal ?? left.bytesLeft);
  const bar = `[${'#'.repeat(Math.floor(share * 10)).padEnd(10, '-')}] ${Math.floor(share * 100)}%`;
  return `${bar}, ${formatBytes(left.bytesLeft)} left${ms > 0 ? `, about ${duration(ms)}` : ''}.`;
}

/**
 * Returns advice that says where the old disks are at this moment. The operation's steps cannot say that, because a
 * step is stored and so names a disk only by its serial.
 */
async function disksToSwap(kube: Kube, { metadata, spec, status: { osds = [] } }: OsdOperation): Promise<Set<string>> {
  const destroyed = osds.map(({ uuid }) => uuid);
  const advice = new Set<string>();
  for (const [name, own] of Map.groupBy(osds, ({ node }) => node)) {
    if (name === undefined) continue;
    // The step that was printed says enough to find the disk, so a failure here must not fail the command.
    const node = await kube.get(OsdNode, metadata.namespace, osdNodeName(spec.cluster, name)).catch(() => undefined);
    for (const disk of own.map(swappedDisk))
      if (node && disk) advice.add(swapAdvice(name, node.status, disk, destroyed).message);
  }
  return advice;
}

/**
 * Shows an operation's progress until the operation ends or `enough` returns true. Interrupting the command leaves the
 * operation running.
 */
export async function follow(
  kube: Kube,
  first: OsdOperation,
  stream: NodeJS.WriteStream,
  enough: (status: OsdOperationStatus) => boolean,
  stepsShown = 0,
): Promise<OsdOperation> {
  const { name, namespace, creationTimestamp } = first.metadata;
  const progress = new Progress(stream);
  const started = Date.now();
  let shown = stepsShown;
  for (let operation: OsdOperation | undefined = first; ;) {
    if (!operation) throw new Error(`The operation ${name} was deleted.`);
    const { steps = [], waiting, phase, progress: left }: OsdOperationStatus = operation.status;
    for (const step of steps.slice(shown).filter((one) => one.phase !== 'Refused')) {
      progress.line(
        `${duration(Date.parse(step.at) - Date.parse(creationTimestamp)).padStart(6)}  ${step.phase.padEnd(12)}  ${step.message}`,
      );
    }
    shown = steps.length;
    if (isFinal(phase) || enough(operation.status)) {
      progress.clear();
      if (phase === 'ReadyForSwap')
        for (const advice of await disksToSwap(kube, operation))
          progress.line(`${''.padEnd(6)}  ${'now'.padEnd(12)}  ${advice}`);
      return operation;
    }
    if (waiting) {
      const said = steps.at(-1)?.message.endsWith(waiting.message);
      progress.wait(
        waiting.reason,
        [said ? undefined : waiting.message, progressLine(left), waiting.next].filter(Boolean).join(' '),
        Date.now() - Date.parse(waiting.since),
        progressLine(left),
      );
    } else if (phase === undefined && Date.now() - started > unseenAfterMs) {
      progress.wait(
        'NotSeen',
        `The ${serviceFor(first.spec)} has not picked this up. Check that it, the watcher and NATS are running.`,
        Date.now() - started,
      );
    }
    await pause(pollMs);
    const last: OsdOperation = operation;
    operation = await kube.get(OsdOperation, namespace, name).catch((error: unknown) => {
      progress.wait('NoAnswer', messageOf(error), Date.now() - started);
      return last;
    });
  }
}
