import { isHandover, OsdOperation, type ReconcileStatus } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { publishSteps, setReconcileStatus } from '@spirula/controller';
import { loadScope, type Scope } from '@spirula/osd-workloads';
import type { Migrator } from './context.ts';

/** An operation that adopts or releases OSDs. `scope` is absent if its OsdCluster is gone. */
export interface Handover {
  operation: OsdOperation;
  scope?: Scope;
}

export async function loadHandover(
  context: Migrator,
  { namespace, name }: Key,
  isMine: (operation: OsdOperation) => boolean,
): Promise<Handover | undefined> {
  const operation = await context.kube.get(OsdOperation, namespace, name);
  if (!operation || !isHandover(operation.spec) || !isMine(operation)) return undefined;
  return { operation, scope: await loadScope(context, namespace, operation.spec.cluster) };
}

/** Writes what the operation waits for, and returns when to look at it again. */
export async function report(
  context: Migrator,
  { operation }: Handover,
  reconcileStatus: ReconcileStatus,
): Promise<Outcome> {
  await publishSteps(context, await setReconcileStatus(context.kube, operation, reconcileStatus));
  return { againInMs: reconcileStatus.state === 'Stalled' ? 5000 : 1000 };
}
