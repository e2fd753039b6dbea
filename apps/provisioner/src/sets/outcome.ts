import { type Attempt, PrepareOutcome } from '@spirula/api';
import type { JobRun } from '@spirula/kube';

export function outcomeOf(job: Exclude<JobRun, { state: 'Active' }>, now: Date): NonNullable<Attempt['outcome']> {
  const at = now.toISOString();
  if (job.state === 'Absent') return { state: 'Failed', message: 'its Job was deleted', at };
  try {
    return { ...PrepareOutcome.parse(JSON.parse(job.message)), at, node: job.node };
  } catch {
    return { state: 'Failed', message: `its Job ended early (${job.message || 'it gave no reason'})`, at };
  }
}
