import {
  isFinal,
  isIrreversible,
  isRemoval,
  OsdOperation,
  type OsdOperationSpec,
  type OsdOperationStatus,
  someOf,
} from '@spirula/api';
import { diskArgument, presentDevice } from '@spirula/disks';
import { retryOnConflict } from '@spirula/kube';
import { OperationError } from '../errors.ts';
import { remark, show } from '../output.ts';
import { signature } from '../requester.ts';
import type { GlobalOptions, Session } from '../session.ts';
import { follow, operationView } from './follow.ts';

export interface WatchOptions extends GlobalOptions {
  cancel?: boolean;
  dryRun?: boolean;
  wait: 'done' | 'swap' | 'none';
}

/** Returns the command that starts, follows and cancels an operation with this action. */
export function verbOf({ action }: Pick<OsdOperationSpec, 'action'>): string {
  const verbs: Record<string, string> = { CopyAndRemove: 'replace', Reconfigure: 'rebuild', Wipe: 'disks wipe' };
  return verbs[action] ?? action.toLowerCase();
}

/** Changes the spec of an operation that has not ended. */
export function change(
  { kube, namespace }: Session,
  name: string,
  spec: Partial<Record<keyof OsdOperationSpec, unknown>>,
  dryRun = false,
): Promise<OsdOperation> {
  return retryOnConflict(async () => {
    const fresh = await kube.get(OsdOperation, namespace, name);
    if (!fresh || isFinal(fresh.status.phase)) throw new Error(`The operation ${name} has already ended.`);
    if (spec.cancel && isIrreversible(fresh.status.phase)) {
      const then = isRemoval(fresh.spec)
        ? 'The removal is finished.'
        : 'The id is kept for a new disk, unless "spirula remove" gives it up.';
      throw new Error(
        `Too late to cancel ${name}: it is ${fresh.status.phase}, and a destroy cannot be undone. ${then}`,
      );
    }
    if (dryRun) return fresh;
    // The user who lets the operation go ahead, or stops it, is its requester from then on.
    const metadata = spec.approved || spec.acceptDegraded || spec.cancel ? await signature(kube) : {};
    return kube.patch(OsdOperation, fresh, { metadata, spec });
  });
}

/**
 * Follows an operation for as long as `options.wait` asks. Throws if a cancel was refused, or if the operation ended in
 * another phase than the user asked for.
 */
export async function watch(session: Session, first: OsdOperation, options: WatchOptions): Promise<void> {
  const json = options.output === 'json';
  const tooLate = (status: OsdOperationStatus): string | undefined =>
    options.cancel ? status.cancelRefused : undefined;
  const awaitsAnswer = ({ phase, observedGeneration = 0 }: OsdOperationStatus): boolean =>
    phase === 'Pending' && observedGeneration < first.metadata.generation;
  const enough = (status: OsdOperationStatus): boolean =>
    tooLate(status) !== undefined ||
    // Even with "--wait none", the command waits for the first answer, because a refusal must reach the user.
    (options.wait === 'none' && status.phase !== undefined && !awaitsAnswer(status)) ||
    (options.wait === 'swap' && ['ReadyForSwap', 'Provisioning'].includes(status.phase ?? ''));
  if (options.wait !== 'none' && process.stderr.isTTY)
    remark(`Following ${first.metadata.name}. Ctrl-C leaves it running.`);

  const operation = await follow(session.kube, first, json ? process.stderr : process.stdout, enough);
  const view = operationView(operation);
  if (json) show(options, view, () => []);
  const failed = isFinal(view.phase) && view.phase !== (options.cancel ? 'Cancelled' : 'Completed');
  const refusal = tooLate(operation.status);
  if (refusal !== undefined) throw new OperationError('TooLate', refusal);
  if (failed) throw new OperationError(view.reason ?? view.phase, `${view.phase}: ${view.message}`);
  if (view.phase === 'Completed') await requireWiped(session, operation);
}

/** Throws if a removal has left data on a disk that is still in its node. */
async function requireWiped(session: Session, { spec, status: { osds = [] } }: OsdOperation): Promise<void> {
  const unwiped = osds.filter(({ wipe }) => isRemoval(spec) && wipe?.message !== undefined);
  const nodes = unwiped.length > 0 ? await session.nodes() : [];
  const left = unwiped.flatMap(({ node = '', disk }) => {
    const { status = {} } = nodes.find((one) => one.spec.node === node) ?? {};
    return disk && presentDevice(status, disk) ? diskArgument(status, node, disk) : [];
  });
  if (left.length === 0) return;
  const fix = `Run "spirula disks wipe ${left[0]}", or destroy a disk that no longer works.`;
  throw new OperationError(
    'NotWiped',
    `The removal is complete, but data is left on ${someOf([...new Set(left)])}. ${fix}`,
  );
}
