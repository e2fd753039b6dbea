import { type FoundOsd, jobName, type OsdNode, reconciling, stalled, type ReconcileStatus } from '@spirula/api';
import { Job, type JobRun, type Kube, observeJob } from '@spirula/kube';
import { agentJobManifest } from './manifests/agent-jobs.ts';
import type { Scope } from './scope.ts';

/**
 * Returns the status to report for a Job that has not delivered its result: Stalled if the Job has failed or cannot
 * run, and Reconciling otherwise.
 */
export function agentJobStatus(name: string, run: JobRun, reason: string, doing: string): ReconcileStatus {
  const failure = run.state === 'Ended' && !run.succeeded ? run.message || 'it gave no reason' : undefined;
  const trouble = run.state === 'Active' ? run.trouble : failure;
  return trouble === undefined
    ? reconciling(reason, `The Job ${name} is ${doing}.`, 'It takes seconds.')
    : stalled(`${reason}Failed`, `The Job ${name} is not ${doing}: ${trouble.trim()}`, 'Fix that. It is tried again.');
}

export interface AgentJob {
  verb: 'survey' | 'locate';
  node: OsdNode;
  hostname: string;
  /** The token goes into the Job's name, and distinguishes this run from other runs on the same node. */
  token: string;
}

export const agentJobName = ({ verb, node, token }: AgentJob): string => jobName(verb, node.metadata.name, token);

/** Starts the Job unless it exists. The agent writes its answer to the OsdNode. */
export async function startAgentJob(kube: Kube, scope: Scope, agentJob: AgentJob): Promise<JobRun> {
  const name = agentJobName(agentJob);
  const run = await observeJob(kube, scope.namespace, name);
  if (run.state === 'Absent')
    await kube.ensure(Job, agentJobManifest(scope, name, agentJob.node, agentJob.hostname, agentJob.verb));
  return run;
}

export async function deleteAgentJob(kube: Kube, { namespace }: Scope, agentJob: AgentJob): Promise<void> {
  const job = await kube.get(Job, namespace, agentJobName(agentJob));
  if (job && !job.metadata.deletionTimestamp) await kube.remove(Job, job, 'Background');
}

/**
 * Returns the OSDs that the labels on a node's disks name, as read by a survey Job. Until the Job has written its
 * result to the OsdNode, this returns the status to report instead.
 */
export async function survey(
  kube: Kube,
  scope: Scope,
  target: Omit<AgentJob, 'verb'>,
): Promise<FoundOsd[] | ReconcileStatus> {
  const agentJob: AgentJob = { ...target, verb: 'survey' };
  const name = agentJobName(agentJob);
  const { spec, status } = target.node;
  if (status.survey?.job !== name)
    return agentJobStatus(
      name,
      await startAgentJob(kube, scope, agentJob),
      'Survey',
      `reading the disks of ${spec.node}`,
    );
  await deleteAgentJob(kube, scope, agentJob);
  return status.survey.osds;
}
