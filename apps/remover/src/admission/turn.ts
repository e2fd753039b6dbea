import { plural, someOf } from '@spirula/api';
import { wait, type WaitStep } from '@spirula/controller';
import type { Policy } from '@spirula/storage-spec';
import type { AdmittedOperation } from './admitted-operations.ts';

/** Returns a wait if the policy does not let the operation `own` run beside the others. */
export function waitForTurn(own: AdmittedOperation, others: AdmittedOperation[], policy: Policy): WaitStep | undefined {
  const names = someOf(others.map(({ name }) => name));
  const busy = new Set(others.flatMap(({ domains }) => domains));
  const queued = (limit: string): WaitStep =>
    wait('WaitingForTurn', `${limit}.`, `It begins after ${names}. Nothing has been changed yet.`);
  if (others.length >= policy.maxOperations)
    return queued(`policy.maxOperations allows ${plural(policy.maxOperations, 'operation')} at once`);
  const widened = new Set([...busy, ...own.domains]).size;
  if (busy.size > 0 && widened > Math.max(busy.size, policy.maxFailureDomains))
    return queued(`${someOf([...busy])} is being drained, and policy.maxFailureDomains is ${policy.maxFailureDomains}`);
  return undefined;
}
