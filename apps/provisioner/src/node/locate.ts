import { isDeepStrictEqual } from 'node:util';
import { digestOf } from '@spirula/api';
import type { AgentJob } from '@spirula/osd-workloads';
import { hostnameIn, type NodeFacts, type NodeStep } from './facts.ts';

export function locateJobOf(facts: NodeFacts): AgentJob {
  const { node } = facts;
  return { verb: 'locate', node, hostname: hostnameIn(facts), token: digestOf(String(node.metadata.generation)) };
}

/** Returns the next step that sets the enclosure's LEDs as `spec.locate` says, if they are not set so yet. */
export function decideLocate({ node, host, locateJob }: NodeFacts): NodeStep | undefined {
  const slots = node.spec.locate ?? [];
  if (!host || isDeepStrictEqual(slots, node.status.located?.slots ?? [])) return undefined;
  if (!locateJob) return { kind: 'ask', for: 'locateJob' };
  if (locateJob.state === 'Absent') return { kind: 'createLocateJob' };
  if (locateJob.state === 'Active') return undefined;
  const error = locateJob.succeeded ? undefined : locateJob.message || 'the Job gave no reason';
  return { kind: 'recordLocate', located: { slots, error } };
}
