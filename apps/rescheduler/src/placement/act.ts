import { placementFinalizer, WorkloadPlacement } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { record, setFinalizer } from '@spirula/controller/journal';
import { isRejection, type Kube } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { Pod } from '../kinds.ts';
import { rollBack } from './decide.ts';
import type { Facts, Step } from './facts.ts';
import type { Write } from './fields.ts';
import { startOperator, stopOperator } from './operators.ts';
import { patchAll } from './patching.ts';

export async function act(
  kube: Kube,
  facts: Facts,
  step: Exclude<Step, { kind: 'ask' }>,
): Promise<Outcome | undefined> {
  const { placement } = facts;
  switch (step.kind) {
    case 'record':
      await record(kube, WorkloadPlacement, placement, step);
      if (step.event !== undefined) break;
      return step.againInMs === 'never' ? 'done' : { againInMs: step.againInMs };
    case 'finalizer':
      await setFinalizer(kube, WorkloadPlacement, placement, placementFinalizer, step.present);
      break;
    case 'stop':
      await stopOperator(kube, step.operator, placement.metadata.name);
      break;
    case 'start':
      await startOperator(kube, step.operator);
      break;
    case 'deletePod':
      await kube.remove(Pod, step.pod, 'Background');
      break;
    case 'write':
      return write(kube, facts, step.writes);
  }
  return undefined;
}

async function write(kube: Kube, facts: Facts, writes: Write[]): Promise<Outcome | undefined> {
  const { placement, objects } = facts;
  const results = await patchAll(kube, objects, writes, false);
  const failure = results.find(({ error }) => error !== undefined);
  const moving = placement.status.phase === 'Moving';
  if (failure && moving && isRejection(failure.error))
    return act(kube, facts, rollBack(Date.now(), 'Rejected', `The patch was rejected: ${messageOf(failure.error)}.`));
  if (failure) throw failure.error;
  if (!moving) return { againInMs: 250 };
  // The write is recorded at once. An operator may revert it before the next reconcile, which would otherwise take the
  // change for unapplied and write it again.
  const appliedAt = new Date(facts.now).toISOString();
  const changes = placement.status.changes?.map((change) =>
    writes.some(({ field }) => field === change.field) ? { ...change, appliedAt } : change,
  );
  await kube.setStatus(WorkloadPlacement, placement, { changes });
  return undefined;
}
