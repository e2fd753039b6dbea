import { plural } from '@spirula/api';
import { enter, type Held, stalled, type Step, wait } from './facts.ts';
import { untilSafe } from './safety.ts';

/**
 * Drain, stop, close, destroy. Each gate is passed again on every look, so anything
 * that a person or a crash undoes sends the operation back to the phase that deals with it.
 */
export function teardown({ operation, subject, workload, ceph, osd }: Held): Step {
  const { phase, cryptClose } = operation.status;
  const { id } = subject;

  if (!osd.destroyed) {
    if (osd.in) {
      if (phase === 'Draining' && subject.outEpoch === undefined) return { kind: 'mark', state: 'out' };
      return enter('Draining', `osd.${id} was marked in again, so the drain starts over.`, {
        osds: [{ ...subject, outEpoch: undefined }],
      });
    }
    if (subject.outEpoch === undefined)
      return { kind: 'record', fields: { osds: [{ ...subject, outEpoch: ceph.epoch }] } };
  }
  const unsafe = osd.destroyed ? undefined : untilSafe(id, ceph.safety);

  if (phase === 'Draining' || workload.replicas > 0 || workload.pods > 0) {
    if (unsafe && phase === 'Draining') return unsafe;
    if (unsafe && workload.replicas > 0) return enter('Draining', `osd.${id} still runs, and is not safe to stop.`);
    if (phase !== 'Stopping') {
      const grounds = osd.destroyed
        ? `osd.${id} is already destroyed`
        : `Every PG is active+clean without osd.${id}, and Ceph agrees`;
      return enter('Stopping', `${grounds}. Stopping it.`, { cryptClose: undefined });
    }
    if (workload.replicas > 0) return { kind: 'scale', replicas: 0 };
    const next = `If ${subject.node} is down, bring it back: a pod is gone only when its node says so.`;
    return wait('PodRunning', `Waiting for ${plural(workload.pods, 'pod')} of osd.${id} to go.`, next);
  }

  if (subject.encrypted && cryptClose?.state !== 'Closed') {
    if (phase !== 'Closing') return enter('Closing', `No pod of osd.${id} is left. Closing its dm-crypt mappings.`);
    if (cryptClose?.message === undefined)
      return wait('MappingsOpen', `Waiting for the crypt-close Job on ${subject.node}.`, 'It takes seconds.');
    const next = `Free the mapping on ${subject.node}, or cancel. The Job is tried again.`;
    return stalled('CloseFailed', `The crypt-close Job has not succeeded: ${cryptClose.message}`, next);
  }

  if (osd.destroyed) return { kind: 'offerForSwap' };
  if (unsafe)
    return phase === 'Verifying'
      ? unsafe
      : enter('Verifying', `osd.${id} is stopped, and is checked again before the destroy.`);
  if (osd.up) return { kind: 'mark', state: 'down' };
  if (phase === 'Destroying') return { kind: 'destroy' };
  return enter(
    'Destroying',
    `osd.${id} is stopped and still safe in epoch ${ceph.epoch}. Destroying it; this cannot be cancelled.`,
  );
}
