import { isFinal, isIrreversible, isPaused, operationFinalizer, wantsCancel } from '@spirula/api';
import { admit, paused, unreachable } from './admit.ts';
import { restore } from './cancel.ts';
import { enter, type Facts, type Held, stalled, type Step, wait } from './facts.ts';
import { followSwap } from './swap.ts';
import { teardown } from './teardown.ts';

/** The one next step for an operation. Pure: no clock, no I/O, no memory. */
export function decide(facts: Facts): Step {
  const { operation, cluster, workload, ceph } = facts;
  const { metadata, status } = operation;
  const [subject] = status.osds ?? [];
  const deleted = metadata.deletionTimestamp !== undefined;
  if (isFinal(status.phase)) return letGo(facts);
  if (!subject)
    return wantsCancel(operation) ? enter('Cancelled', 'Cancelled before anything was done.') : admit(facts);

  const { id } = subject;
  const swapping = workload !== undefined && (workload.readyForSwap || workload.record.uuid !== subject.uuid);
  // The Deployment keeps the id for a new disk, with or without an operation to follow it.
  if (deleted && ((swapping && isIrreversible(status.phase)) || !cluster)) return letGo(facts);
  if (wantsCancel(operation) && isIrreversible(status.phase) && status.cancelRefused === undefined) {
    const cancelRefused = `Too late to cancel: the destroy of osd.${id} has begun and cannot be undone. Its id is kept for a new disk.`;
    return { kind: 'record', fields: { cancelRefused } };
  }

  if (!cluster)
    return stalled(
      'UnknownCluster',
      `The OsdCluster ${operation.spec.cluster} is gone.`,
      'Apply it again, or delete this operation.',
    );
  if (isPaused(cluster, id)) return paused(id);
  if ('unreachable' in ceph) return unreachable(ceph.unreachable);
  const { osd } = ceph;
  if (!osd) return enter('Failed', `osd.${id} was removed from Ceph by something else.`);
  if (!swapping && osd.uuid !== subject.uuid && !osd.destroyed) {
    return enter('Failed', `osd.${id} is now another OSD, with the uuid ${osd.uuid}. It was not touched.`);
  }
  if (!workload)
    return wait('DeploymentMissing', `The Deployment of osd.${id} is gone.`, 'The provisioner makes it again.');
  if (workload.holder?.name !== metadata.name) {
    return workload.holder?.running
      ? enter('Failed', `The operation ${workload.holder.name} has taken osd.${id} over.`)
      : { kind: 'hold' };
  }

  const held: Held = { ...facts, subject, workload, ceph, osd };
  if (swapping) return followSwap(held);
  if (osd.destroyed) return teardown(held);
  if (status.phase === 'Cancelling') return restore(held);
  if (wantsCancel(operation) && !isIrreversible(status.phase)) {
    return enter('Cancelling', `Putting osd.${id} back as it was.`, { cancelRefused: undefined });
  }
  return teardown(held);
}

function letGo({ operation: { metadata }, workload }: Facts): Step {
  if (workload?.holder?.name === metadata.name) return { kind: 'release' };
  return { kind: metadata.finalizers.includes(operationFinalizer) ? 'dropFinalizer' : 'done' };
}
