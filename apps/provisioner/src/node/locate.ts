import { isDeepStrictEqual } from 'node:util';
import { digestOf, OsdNode } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { deleteAgentJob, type AgentJob, startAgentJob } from '../agent-jobs.ts';
import type { Scope } from '../scope.ts';

/** Runs a Job that sets the enclosure's LEDs as `spec.locate` says. Returns true if the OsdNode was changed. */
export async function followLocate(kube: Kube, scope: Scope, node: OsdNode, hostname: string): Promise<boolean> {
  const slots = node.spec.locate ?? [];
  if (isDeepStrictEqual(slots, node.status.located?.slots ?? [])) return false;
  const agentJob: AgentJob = { verb: 'locate', node, hostname, token: digestOf(String(node.metadata.generation)) };
  const run = await startAgentJob(kube, scope, agentJob);
  if (run.state !== 'Ended') return false;
  const error = run.succeeded ? undefined : run.message || 'the Job gave no reason';
  await kube.setStatus(OsdNode, node, { located: { slots, error } });
  await deleteAgentJob(kube, scope, agentJob);
  return true;
}
