import { isFinal, type OsdOperation } from '@spirula/api';
import type { Ceph } from '@spirula/ceph';
import { afterLateAct } from '@spirula/controller';
import type { Kube } from '@spirula/kube';
import { setClusterFlag } from '../cluster-flags.ts';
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
  if (step.kind === 'setPgUpmaps')
    await Promise.all(
      step.pgUpmaps.filter(({ pgid }) => !status?.pinned?.includes(pgid)).map(({ pgid }) => ceph.removePgUpmap(pgid)),
    );
  if (step.kind === 'setClusterFlag' && step.on && !status?.[step.clusterFlag])
    await setClusterFlag(ceph, step.clusterFlag, false);
  if (!isOver) return;

  const { osds } = await ceph.osdMap();
  if (step.kind === 'mark' && step.state === 'out') {
    const out = osds.filter((osd) => step.ids.includes(osd.id) && !osd.in && !osd.destroyed);
    if (out.length > 0) await ceph.mark(idsOf(out), 'in');
  }
  for (const { id } of step.kind === 'weigh' ? step.weights.filter(({ weight }) => weight === 0) : []) {
    if ((await ceph.crushWeight(id)) !== 0) continue;
    const isSame = osds.some((osd) => osd.id === id && before.map.osds.some(({ uuid }) => uuid === osd.uuid));
    // Ceph weighs a new OSD by its size in TiB.
    const weight = isSame ? before.crush?.weightOf(id) : ((await ceph.sizeOf(id)) ?? 0) / 2 ** 40;
    if (weight) await ceph.setCrushWeight(id, weight);
  }
}
