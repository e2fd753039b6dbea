import { type OsdOperation, type OsdOperationStatus, wantsCancel } from '@spirula/api';
import { type JobRun, removable } from '@spirula/kube';

export interface Facts {
  now: number;
  operation: OsdOperation;
  paused: boolean;
  /** The operation holds the OSD's Deployment, which is at zero with no pod left. */
  stopped: boolean;
  job: JobRun;
}

export type Step =
  | { kind: 'record'; cryptClose: NonNullable<OsdOperationStatus['cryptClose']> }
  | { kind: 'wait'; retryMs: number }
  | { kind: 'createJob' | 'deleteJob' | 'done' };

const wait: Step = { kind: 'wait', retryMs: 10_000 };

/**
 * Running is recorded before a Job is created, and Withdrawn only after its pod is gone.
 * So the remover can tell from the operation alone whether a close may still happen.
 */
export function decide({ now, operation, paused, stopped, job }: Facts): Step {
  const { phase, cryptClose } = operation.status;
  const wanted = phase === 'Closing' && !wantsCancel(operation) && cryptClose?.state !== 'Closed';
  const clear: Step | undefined = job.state === 'Absent' ? undefined : removable(job) ? { kind: 'deleteJob' } : wait;

  if (!wanted)
    return (
      clear ??
      (cryptClose?.state === 'Running' ? { kind: 'record', cryptClose: { state: 'Withdrawn' } } : { kind: 'done' })
    );
  if (paused || !stopped) return wait;
  // A Job from before the OSD last ran proves nothing.
  if (cryptClose?.state !== 'Running') return clear ?? { kind: 'record', cryptClose: { state: 'Running' } };

  const { failures = 0, failedAt } = cryptClose;
  if (job.state === 'Absent') {
    const retryMs = failedAt === undefined ? 0 : Date.parse(failedAt) + Math.min(2000 * 2 ** failures, 300_000) - now;
    return retryMs > 0 ? { kind: 'wait', retryMs } : { kind: 'createJob' };
  }
  if (job.state === 'Active') {
    const isNews = job.trouble !== undefined && job.trouble !== cryptClose.message;
    return isNews ? { kind: 'record', cryptClose: { ...cryptClose, message: job.trouble } } : wait;
  }
  if (job.succeeded) return { kind: 'record', cryptClose: { state: 'Closed' } };
  const counted = failedAt !== undefined && Date.parse(failedAt) >= Date.parse(job.job.metadata.creationTimestamp);
  if (counted) return { kind: 'deleteJob' };
  return {
    kind: 'record',
    cryptClose: {
      state: 'Running',
      failures: failures + 1,
      message: job.message,
      failedAt: new Date(now).toISOString(),
    },
  };
}
