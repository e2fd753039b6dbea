import { type OsdOperation, type OsdOperationStatus, wantsCancel } from '@spirula/api';
import { type JobRun, removable } from '@spirula/kube';

export interface Facts {
  now: number;
  operation: OsdOperation;
  paused: boolean;
  /** Whether the operation holds the Deployment of each encrypted OSD, and each is scaled to zero with no pod left. */
  stopped: boolean;
  /** The state of each encrypted OSD's crypt-close Job. */
  jobs: JobRun[];
}

type CryptClose = NonNullable<OsdOperationStatus['cryptClose']>;

export type Step =
  | { kind: 'record'; cryptClose: CryptClose }
  | { kind: 'wait'; retryMs: number }
  | { kind: 'createJob' | 'deleteJob'; index: number }
  | { kind: 'done' };

const wait: Step = { kind: 'wait', retryMs: 10_000 };

/**
 * Returns the next step in closing the dm-crypt mappings. The state Running is recorded before a Job is created, and
 * Withdrawn only after the Job's pod is gone. So the remover can tell from the operation alone whether a close may
 * still happen.
 */
export function decide({ now, operation, paused, stopped, jobs }: Facts): Step {
  const { phase, cryptClose } = operation.status;
  const wanted = phase === 'Closing' && !wantsCancel(operation) && cryptClose?.state !== 'Closed';
  const first = jobs.findIndex(removable);
  const clear: Step | undefined =
    first >= 0 ? { kind: 'deleteJob', index: first } : jobs.every(({ state }) => state === 'Absent') ? undefined : wait;

  if (!wanted)
    return (
      clear ??
      (cryptClose?.state === 'Running' ? { kind: 'record', cryptClose: { state: 'Withdrawn' } } : { kind: 'done' })
    );
  if (paused || !stopped) return wait;
  // A Job from before the OSD last ran does not prove that the mappings are closed, so it is deleted first.
  if (cryptClose?.state !== 'Running') return clear ?? { kind: 'record', cryptClose: { state: 'Running' } };

  if (jobs.every((job) => job.state === 'Ended' && job.succeeded))
    return { kind: 'record', cryptClose: { state: 'Closed' } };
  const steps = jobs.map((job, index) => follow(job, index, cryptClose, now));
  return steps.find(({ kind }) => kind !== 'wait') ?? steps.find((step) => step !== wait) ?? wait;
}

function follow(job: JobRun, index: number, cryptClose: CryptClose, now: number): Step {
  const { failures = 0, failedAt } = cryptClose;
  if (job.state === 'Absent') {
    const retryMs = failedAt === undefined ? 0 : Date.parse(failedAt) + Math.min(2000 * 2 ** failures, 300_000) - now;
    return retryMs > 0 ? { kind: 'wait', retryMs } : { kind: 'createJob', index };
  }
  if (job.state === 'Active') {
    // Only the first problem is recorded, or two Jobs would overwrite each other's message for ever.
    const isNews = job.trouble !== undefined && cryptClose.message === undefined;
    return isNews ? { kind: 'record', cryptClose: { ...cryptClose, message: job.trouble } } : wait;
  }
  if (job.succeeded) return wait;
  const counted = failedAt !== undefined && Date.parse(failedAt) >= Date.parse(job.job.metadata.creationTimestamp);
  if (counted) return { kind: 'deleteJob', index };
  const failed = { failures: failures + 1, message: job.message, failedAt: new Date(now).toISOString() };
  return { kind: 'record', cryptClose: { state: 'Running', ...failed } };
}
