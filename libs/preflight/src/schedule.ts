import { apps, labels, rookApps } from '@spirula/api';
import { type Host, untolerated } from '@spirula/disks';
import { affinityConflict, matchesNode, spreadConflict, type Topology } from './affinity.ts';
import type { PodShape } from './kinds.ts';
import { type Amounts, describeAmount, sumOf, totalOf } from './resources.ts';

// The scheduler cannot be asked about a pod that does not exist, so these pure functions apply its filters.

/** A node as it will be when the old pods have gone. */
export interface NodeState {
  host: Host;
  allocatable: Amounts;
  /** The pods that stay on the node, from every namespace. Pods that have terminated are left out. */
  pods: PodShape[];
}

export interface Misfit {
  cause: string;
  fix: string;
}

/** Returns what keeps a pod off a node regardless of the other pods there, if anything does. */
export function exclusion({ spec }: PodShape, host: Host): Misfit | undefined {
  if (!matchesNode(spec, host))
    return {
      cause: 'the node does not match its node affinity or selector',
      fix: 'Label the node, or change placement.',
    };
  if (!host.ready) return { cause: 'the node is not Ready', fix: 'Bring the node back.' };
  if (host.cordoned && untolerated(spec, [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }]))
    return { cause: 'the node is cordoned', fix: 'Uncordon it.' };
  const taint = untolerated(spec, host.taints);
  return (
    taint && {
      cause: `it does not tolerate the taint ${taint.key}:${taint.effect}`,
      fix: 'Remove the taint, or add a toleration to placement.',
    }
  );
}

/**
 * Returns whether a pod is an OSD or a monitor, which is tied to its node. Preempting a monitor on one node after
 * another would end the quorum.
 */
const isVital = ({ metadata }: PodShape): boolean =>
  [apps.osd, rookApps.osd, 'rook-ceph-mon'].some((app) => app === metadata.labels[labels.app]);

/**
 * Returns the present pods that the scheduler would not preempt for the arriving pods. If the scheduler might preempt
 * an OSD or a monitor, no preemption is counted on, and all present pods are returned.
 */
function unyielding(arriving: PodShape[], present: PodShape[]): PodShape[] {
  const priority = Math.min(
    ...arriving.map(({ spec }) => (spec.preemptionPolicy === 'Never' ? -Infinity : spec.priority)),
  );
  const yields = ({ metadata, spec }: PodShape): boolean =>
    spec.priority < priority && !('kubernetes.io/config.mirror' in metadata.annotations);
  return present.some((pod) => isVital(pod) && yields(pod)) ? present : present.filter((pod) => !yields(pod));
}

function shortage(arriving: PodShape[], { allocatable, pods }: NodeState): Misfit | undefined {
  const requested = (some: PodShape[]): Amounts => sumOf(some.map((pod) => ({ ...totalOf(pod, 'requests'), pods: 1 })));
  const taken = requested(unyielding(arriving, pods));
  for (const [name, needed] of Object.entries(requested(arriving))) {
    const free = Math.max((allocatable[name] ?? 0) - (taken[name] ?? 0), 0);
    if (needed > free)
      return {
        cause: `insufficient ${name}: ${describeAmount(name, needed)} is requested, and ${describeAmount(name, free)} would be free`,
        fix: 'Lower the requests in resources, or move other pods off the node.',
      };
  }
  return undefined;
}

/** Returns why the arriving pods cannot all be scheduled on the node, or undefined if they can. */
export function misfitOf(arriving: PodShape[], node: NodeState, topology: Topology): Misfit | undefined {
  const { host } = node;
  const misfit = arriving.map((pod) => exclusion(pod, host)).find(Boolean) ?? shortage(arriving, node);
  if (misfit) return misfit;
  for (const [index, pod] of arriving.entries()) {
    const earlier = arriving.slice(0, index);
    const bound = earlier.map(({ metadata }) => ({ ...metadata, node: host.name }));
    const around = { ...topology, pods: [...topology.pods, ...bound] };
    const cause = affinityConflict(pod, host, [...node.pods, ...earlier], around) ?? spreadConflict(pod, host, around);
    if (cause !== undefined) return { cause, fix: 'Change placement.' };
  }
  return undefined;
}
