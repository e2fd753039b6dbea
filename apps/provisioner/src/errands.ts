import { type FoundOsd, jobName, type OsdNode, reconciling, stalled, type Standing } from '@spirula/api';
import { Job, type JobRun, type Kube, observeJob } from '@spirula/kube';
import { errandJob } from './manifests/errands.ts';
import type { Scope } from './scope.ts';

/** Where a Job stands that has not given its answer. */
export function errandStanding(name: string, run: JobRun, reason: string, doing: string): Standing {
  const failure = run.state === 'Ended' && !run.succeeded ? run.message || 'it gave no reason' : undefined;
  const trouble = run.state === 'Active' ? run.trouble : failure;
  return trouble === undefined
    ? reconciling(reason, `The Job ${name} is ${doing}.`, 'It takes seconds.')
    : stalled(`${reason}Failed`, `The Job ${name} is not ${doing}: ${trouble.trim()}`, 'Fix that. It is tried again.');
}

export interface Errand {
  verb: 'survey' | 'locate';
  node: OsdNode;
  hostname: string;
  /** Tells this run from others on the node. */
  token: string;
}

export const errandName = ({ verb, node, token }: Errand): string => jobName(verb, node.metadata.name, token);

/** Starts the Job unless it exists. The agent writes its answer to the OsdNode. */
export async function startErrand(kube: Kube, scope: Scope, errand: Errand): Promise<JobRun> {
  const name = errandName(errand);
  const run = await observeJob(kube, scope.namespace, name);
  if (run.state === 'Absent') await kube.ensure(Job, errandJob(scope, name, errand.node, errand.hostname, errand.verb));
  return run;
}

export async function endErrand(kube: Kube, { namespace }: Scope, errand: Errand): Promise<void> {
  const job = await kube.get(Job, namespace, errandName(errand));
  if (job && !job.metadata.deletionTimestamp) await kube.remove(Job, job, 'Background');
}

/** The OSDs that the labels on a node's disks name, or the wait for them. */
export async function survey(kube: Kube, scope: Scope, place: Omit<Errand, 'verb'>): Promise<FoundOsd[] | Standing> {
  const errand: Errand = { ...place, verb: 'survey' };
  const name = errandName(errand);
  const { spec, status } = place.node;
  if (status.survey?.job !== name)
    return errandStanding(name, await startErrand(kube, scope, errand), 'Survey', `reading the disks of ${spec.node}`);
  await endErrand(kube, scope, errand);
  return status.survey.osds;
}
