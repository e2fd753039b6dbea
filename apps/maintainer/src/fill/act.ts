import type { Outcome } from '@spirula/bus';
import { afterLateAct, isLate } from '@spirula/controller';
import { backfillFlag, forAll, removeLateUpmaps, sendUpmaps } from '@spirula/movement';
import type { ScopeContext } from '@spirula/osd-workloads';
import { actOnStatus, isStatusStep } from '../operation.ts';
import type { FillStep } from './facts.ts';
import type { Observation } from './observe.ts';

export async function act(
  context: ScopeContext,
  { facts: { now, operation }, ceph }: Observation,
  step: Exclude<FillStep, { kind: 'ask' }>,
): Promise<Outcome | undefined> {
  if (isStatusStep(step)) return actOnStatus(context, operation, step);
  if (!ceph) throw new Error('A step was decided without the facts that it needs');
  if (step.kind === 'weigh') {
    await Promise.all([
      forAll(step.crushWeights, ({ id, weight }) => ceph.setCrushWeight(id, weight)),
      forAll(step.reweights, (id) => ceph.reweight(id, 1)),
    ]);
    return undefined;
  }
  if (step.kind === 'holdBackfill') {
    await ceph.setFlag(backfillFlag, step.on).finally(async () => {
      if (step.on && isLate(now) && !(await afterLateAct(context.kube, operation))?.status.holdsBackfill)
        await ceph.setFlag(backfillFlag, false);
    });
    return undefined;
  }
  await sendUpmaps(context.kube, ceph, operation, step).finally(async () => {
    if (isLate(now)) await removeLateUpmaps(ceph, step, (await afterLateAct(context.kube, operation))?.status);
  });
  return undefined;
}
