import { isFinal, type OsdOperation } from '@spirula/api';
import type { Ceph } from '@spirula/ceph';
import { afterLateAct } from '@spirula/controller';
import type { Kube } from '@spirula/kube';
import { backfillFlag, removeLateUpmaps } from '@spirula/movement';
import { type CephFacts, idsOf } from '../facts.ts';
import type { CephStep } from '../steps.ts';

/**
 * Undoes a Ceph command that was sent late (see `isLate`), if its operation has ended or no longer records the change.
 * An operation that is still running corrects any other late command by itself, in its next reconcile.
 */
export async function compensate(
  kube: Kube,
  ceph: Ceph,
  operation: OsdOperation,
  before: CephFacts,
  step: CephStep,
): Promise<void> {
  const status = (await afterLateAct(kube, operation))?.status;
  const isOver = !status || isFinal(status.phase);
  if (step.kind === 'setPgUpmaps' || step.kind === 'redirect') await removeLateUpmaps(ceph, step, status);
  if (step.kind === 'holdBackfill' && step.on && !status?.holdsBackfill) await ceph.setFlag(backfillFlag, false);
  if (step.kind === 'stopBalancer' && !status?.holdsBalancer) await ceph.switchBalancer(true);
  if (!isOver) return;

  const { osds } = await ceph.osdMap();
  const markedOut =
    step.kind === 'reweight'
      ? idsOf(step.weights.filter(({ weight }) => weight === 0))
      : step.kind === 'mark' && step.state === 'out'
        ? step.ids
        : [];
  const out = osds.filter((osd) => markedOut.includes(osd.id) && !osd.in && !osd.destroyed);
  if (out.length > 0) await ceph.mark(idsOf(out), 'in');
  // An OSD that was parked late needs nothing here, because the maintainer fills every parked OSD that nobody holds.
  for (const { id } of step.kind === 'weigh' ? step.weights.filter(({ weight }) => weight === 0) : []) {
    if ((await ceph.crushWeight(id)) !== 0) continue;
    const isSame = osds.some((osd) => osd.id === id && before.map.osds.some(({ uuid }) => uuid === osd.uuid));
    // Ceph weighs a new OSD by its size in TiB.
    const weight = isSame ? before.crush?.weightOf(id) : ((await ceph.sizeOf(id)) ?? 0) / 2 ** 40;
    if (weight) await ceph.setCrushWeight(id, weight);
  }
}
