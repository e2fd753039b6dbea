import { type Change, describeField, type Moved, type NodeTerm } from '@spirula/api';
import { Pod as PodState, podTrouble } from '@spirula/kube';
import { type Node, type Pod, readinessOf, type Workload } from '../kinds.ts';
import type { Facts } from './facts.ts';
import { readField, writerOf } from './fields.ts';
import { holds } from './steering.ts';
import { isAmong, isConfined, podsOf } from './workloads.ts';

const isReady = ({ status }: Pod): boolean =>
  status.conditions.some((one) => one.type === 'Ready' && one.status === 'True');

/**
 * Returns the reason why a workload's pods are not all up to date and Ready, or not all on nodes that match `terms` if
 * that is given. Returns undefined once they are.
 */
export function lagOf(workload: Workload, all: Pod[], nodes: Node[], terms?: NodeTerm[]): string | undefined {
  const { kind, metadata, spec, status } = workload;
  if (status.observedGeneration < metadata.generation) return 'Its controller has not seen the change.';
  const nodeOf = (pod: Pod): Node | undefined => nodes.find((node) => node.metadata.name === pod.spec.nodeName);
  const perNode = kind === 'DaemonSet';
  const pods = podsOf(workload, all).filter((pod) => !pod.metadata.deletionTimestamp);
  // A DaemonSet's pod on a node that is down is ignored, since it would never be Ready, however well the move went.
  const down = perNode ? nodes.filter((node) => readinessOf(node)?.status !== 'True') : [];
  const isDown = (pod: Pod): boolean => down.some((node) => node === nodeOf(pod));

  const unready = pods.filter((pod) => !isReady(pod) && !isDown(pod));
  const trouble = unready.map((pod) => podTrouble(PodState.schema.parse(pod))).find(Boolean);
  const refused = status.conditions.find((one) => one.type === 'ReplicaFailure' && one.status === 'True')?.message;
  if (trouble !== undefined) return `A pod is not Ready: ${trouble}`;
  if (refused !== undefined) return refused.replace(/^pods "[^"]*"/, 'A pod');
  if (unready.length > 0) return 'A pod is not Ready.';
  const astray = terms && pods.find((pod) => !nodes.some((node) => node === nodeOf(pod) && isAmong(terms, node)));
  if (astray) return `A pod is still on ${astray.spec.nodeName}.`;

  const wanted = perNode ? status.desiredNumberScheduled : (spec.replicas ?? 1);
  if (perNode && wanted === 0 && terms) return 'No node may run it.';
  const updated = perNode ? status.updatedNumberScheduled + pods.filter(isDown).length : status.updatedReplicas;
  const rolls = spec.updateStrategy?.type !== 'OnDelete';
  return pods.length < wanted || (rolls && updated < wanted) ? 'Its rollout is under way.' : undefined;
}

/** Says what became of a change that is no longer in effect. Returns undefined while the change is in effect. */
export function revertOf({ objects }: Facts, change: Change): string | undefined {
  const { field, appliedAt } = change;
  const object = objects.get(field.uid);
  const live = readField(object, field);
  if (!object || !live) return `${describeField(field)} was deleted or replaced.`;
  return holds(live, change)
    ? undefined
    : `${describeField(field)} was changed by ${writerOf(object, field, appliedAt)}.`;
}

export const workloadOf = ({ workloads }: Facts, { kind, name }: Moved): Workload | undefined =>
  workloads.find((workload) => workload.kind === kind && workload.metadata.name === name);

/**
 * Returns each workload's present result. A workload that has moved stays Moved while one of its pods merely restarts.
 */
export function resultsOf(facts: Facts): Moved[] {
  const { placement, pods, nodes } = facts;
  const { workloads = [], changes = [], phase } = placement.status;
  return workloads.map((row): Moved => {
    const change = changes.find(({ field }) => describeField(field) === row.owner);
    if (!change || !row.nodes) return row;
    const as = (result: Moved['result'], message?: string): Moved => ({ ...row, result, message });
    const workload = workloadOf(facts, row);
    if (!workload) return phase === 'Placed' ? as('Absent', 'It was deleted.') : as('Pending', 'It has been deleted.');
    const confined = isConfined(workload, row.nodes, nodes);
    const lag = confined ? lagOf(workload, pods, nodes, row.nodes) : 'Its owner has not passed the change on.';
    if (change.gitOps !== undefined) {
      const arrived = confined && (row.result === 'Moved' || lag === undefined);
      return arrived ? as('Moved') : as('InGit', confined ? lag : `${change.gitOps} owns ${row.owner}.`);
    }
    if (change.appliedAt === undefined) return as('Pending');
    const revert = revertOf(facts, change);
    if (revert !== undefined) return as('Reverted', revert);
    if (phase !== 'Placed') return as(lag === undefined ? 'Moved' : 'Pending', lag);
    const template = { path: 'spec.template.spec', style: 'Pod' } as const;
    return confined
      ? as('Moved')
      : as('Reverted', `Its pod template was changed by ${writerOf(workload, template, change.appliedAt)}.`);
  });
}
