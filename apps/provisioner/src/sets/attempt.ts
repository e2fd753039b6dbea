import { annotations, ClaimTask, jsonAnnotation, PrepareOutcome } from '@spirula/api';
import type { Claim, JobRun } from '@spirula/kube';
import { z } from 'zod';

/** The running or last prepare of an OSD on claims. It is kept on the data claim, and written before its Job exists. */
export const Attempt = z.object({
  ...ClaimTask.shape,
  job: z.string(),
  /** Of the OsdCluster. */
  generation: z.number(),
  count: z.number(),
  /** Its Job has been seen, so a Job that is now missing was deleted and must not be made again. */
  started: z.boolean().optional(),
  outcome: z.object({ ...PrepareOutcome.shape, at: z.string(), node: z.string().optional() }).optional(),
});
export type Attempt = z.infer<typeof Attempt>;

export function attemptOf(claim: Claim): Attempt | undefined {
  return jsonAnnotation(claim, annotations.prepare, Attempt);
}

export function outcomeOf(job: Exclude<JobRun, { state: 'Active' }>, now: Date): NonNullable<Attempt['outcome']> {
  const at = now.toISOString();
  if (job.state === 'Absent') return { state: 'Failed', message: 'its Job was deleted', at };
  try {
    return { ...PrepareOutcome.parse(JSON.parse(job.message)), at, node: job.node };
  } catch {
    return { state: 'Failed', message: `its Job ended early (${job.message || 'it gave no reason'})`, at };
  }
}
