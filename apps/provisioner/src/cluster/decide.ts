import type { OsdNode, OsdOperation, ReconcileStatus } from '@spirula/api';
import { entryFor, type Host } from '@spirula/disks';
import { type PendingStretch, type Scope, waitForStretchMode, waitForStretchRule } from '@spirula/osd-workloads';
import { decideProposals, type Proposals } from './proposals.ts';

export interface ClusterFacts {
  scope: Pick<Scope, 'cluster' | 'name' | 'settings'>;
  hosts: Host[];
  nodes: OsdNode[];
  operations: OsdOperation[];
  /** This is set if the Ceph cluster is larger than Spirula supports, or if one of the facts could not be read. */
  trouble?: ReconcileStatus;
  stretch?: PendingStretch;
  /** The free OSD ids that still have a cephx key. They are absent until asked for. */
  strayKeys?: number[];
}

export interface ClusterPlan {
  kind: 'apply';
  strayKeys: number[];
  createNodes: string[];
  removeNodes: OsdNode[];
  /** The nodes on which the agent runs. */
  agentNodes: string[];
  proposals: Proposals;
  enterStretchMode?: PendingStretch;
  wait?: ReconcileStatus;
}

/** With `connectOnly`, nothing is written but the monitors' addresses, which OSDs that restart must find. */
export type ClusterStep = ClusterPlan | { kind: 'connectOnly'; wait?: ReconcileStatus } | { kind: 'ask' };

function hasWork({ status: { osds = [], failures = [], prepare } }: OsdNode): boolean {
  return osds.length > 0 || failures.some(({ dirty }) => dirty) || (prepare !== undefined && !prepare.finishedAt);
}

/** Decides which nodes a cluster has, and what is done for the cluster as a whole. */
export function decideCluster(facts: ClusterFacts): ClusterStep {
  const { scope, hosts, nodes, operations, stretch, strayKeys } = facts;
  const wait = facts.trouble ?? waitForStretchRule(stretch);
  if (wait || scope.settings.errors.length > 0) return { kind: 'connectOnly', wait };
  // Ceph gives a new OSD the lowest free id, and refuses if that id still has a key. So one such key, left by a tool
  // that did half its work, would fail every prepare for good. The keys are removed for the whole cluster, because two
  // nodes doing it concurrently could remove the key of the id's next owner.
  const parts = [...nodes.map(({ status }) => status), ...(scope.cluster.status.deviceSets ?? [])];
  if (!strayKeys && parts.some(({ waiting }) => waiting?.reason === 'PrepareFailed')) return { kind: 'ask' };

  const wanted = new Set(hosts.filter((host) => entryFor(scope.settings, host)).map(({ name }) => name));
  const unwanted = nodes.filter(({ spec }) => !wanted.has(spec.node));
  const stretchWait = stretch?.hasOsds ? waitForStretchMode(stretch) : undefined;
  return {
    kind: 'apply',
    strayKeys: strayKeys ?? [],
    createNodes: [...wanted.difference(new Set(nodes.map(({ spec }) => spec.node)))],
    // An OsdNode that lists retired disks is kept, in case the node comes back. Such a node needs no agent.
    removeNodes: unwanted.filter((node) => !hasWork(node) && !node.status.retired?.length),
    agentNodes: [...wanted, ...unwanted.filter(hasWork).map(({ spec }) => spec.node)].toSorted(),
    proposals: decideProposals(scope, hosts, nodes, operations),
    enterStretchMode: stretch?.hasOsds && !stretchWait ? stretch : undefined,
    wait: stretchWait,
  };
}
