import type { Failure, OsdNode, OsdNodeStatus } from '@spirula/api';
import { awaitingConsent } from '@spirula/disks';

/** Returns the status fields with `spec.reuse` applied, or undefined if applying it changes nothing. */
export function afterReuse({ spec: { reuse = [] }, status }: OsdNode): OsdNodeStatus | undefined {
  const { retired = [], failures = [], disks = [], notHeld = [] } = status;
  const letGo = disks.filter(({ id, heldFor }) => heldFor && reuse.includes(id) && !notHeld.includes(id));
  if (letGo.length > 0) return { notHeld: [...notHeld, ...letGo.map(({ id }) => id)] };
  const kept = retired.filter(({ id }) => !reuse.includes(id));
  const consented = failures.map((failure): Failure => {
    const { overwrite = [] } = failure;
    const id = awaitingConsent(failure)?.id;
    const isNews = id !== undefined && reuse.includes(id) && !overwrite.includes(id);
    return isNews ? { ...failure, overwrite: [...overwrite, id], retry: true } : failure;
  });
  const changed = kept.length < retired.length || consented.some((failure, index) => failure !== failures[index]);
  return changed ? { retired: kept, failures: consented } : undefined;
}
