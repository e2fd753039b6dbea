import {
  isFinal,
  isIrreversible,
  isRemoval,
  OsdOperation,
  type OsdOperationSpec,
  type OsdOperationStatus,
} from '@spirula/api';
import { retryOnConflict } from '@spirula/kube';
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
    // The user who lets the operation go ahead is responsible for it, and so is recorded as its requester.
    const metadata = spec.approved || spec.acceptDegraded ? await signature(kube) : {};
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
  const complaint = tooLate(operation.status) ?? (failed ? `${view.phase}: ${view.message}` : undefined);
  if (complaint !== undefined) throw new Error(complaint);
}
