import { someOf, type Steering } from '@spirula/api';
import { untolerated } from '@spirula/disks';
import { parseQuantity } from '@spirula/storage-spec';
import { hasEnded, type Node, type Pod, type PodSpec, readinessOf, type Workload } from '../kinds.ts';
import type { Target } from './destination.ts';
import { joined } from './steering.ts';
import { admits, isAmong, podsOf } from './workloads.ts';

// This file checks what can be known before a workload is moved. Ports, volumes and the pods' affinities to each other
// are left to the scheduler.

export interface Mover {
  workload: Workload;
  target: Target;
  after: Steering;
}

type Amounts = Map<string, number>;

/** Returns the pod spec that the workload is expected to have after the move. */
function podAfter({ workload, after }: Pick<Mover, 'workload' | 'after'>): PodSpec {
  const { spec } = workload.spec.template;
  return {
    ...spec,
    affinity: { nodeAffinity: after.nodeAffinity },
    tolerations: joined(spec.tolerations, after.tolerations),
  };
}

/**
 * Returns the key of a taint that keeps the pod off the node. `perNode` means a DaemonSet's pod, which Kubernetes makes
 * tolerate the node.kubernetes.io taints.
 */
function obstacle(pod: PodSpec, { spec }: Node, perNode: boolean): string | undefined {
  return untolerated(
    pod,
    spec.taints.filter(({ key }) => !perNode || !key.startsWith('node.kubernetes.io/')),
  )?.key;
}

/**
 * Adds up a pod's resource requests. Init containers run one at a time, and sidecars run beside the other containers. A
 * limit with no request counts as the request too.
 */
function requestsOf({ containers, initContainers }: PodSpec): Amounts {
  const amounts: Amounts = new Map([['pods', 1]]);
  const sidecars = initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always');
  const add = (some: PodSpec['containers'], combine: (a: number, b: number) => number): void => {
    for (const { resources } of some)
      for (const [name, text] of Object.entries({ ...resources.limits, ...resources.requests }))
        amounts.set(name, combine(amounts.get(name) ?? 0, parseQuantity(text) ?? 0));
  };
  add([...containers, ...sidecars], (a, b) => a + b);
  add(initContainers, Math.max);
  return amounts;
}

class Room {
  readonly #free = new Map<string, Amounts>();

  constructor(nodes: Node[], pods: Pod[]) {
    for (const { metadata, status } of nodes) {
      const amounts = Object.entries(status.allocatable).map(([name, text]): [string, number] => [
        name,
        parseQuantity(text) ?? 0,
      ]);
      this.#free.set(metadata.name, new Map(amounts));
    }
    for (const { spec } of pods) this.take(spec.nodeName ?? '', requestsOf(spec));
  }

  lacks(node: string, wanted: Amounts): string | undefined {
    const free = this.#free.get(node);
    // A kubelet that does not account for local storage does not report it.
    const has = (name: string): number => free?.get(name) ?? (name === 'ephemeral-storage' ? Infinity : 0);
    return [...wanted].find(([name, amount]) => amount > 0 && amount > has(name) + 1e-9)?.[0];
  }

  take(node: string, wanted: Amounts): void {
    const free = this.#free.get(node);
    for (const [name, amount] of wanted) if (free?.has(name)) free.set(name, (free.get(name) ?? 0) - amount);
  }
}

/** The nodes with a running VM on which this virt-handler would no longer run. */
export function strandedVms(mover: Pick<Mover, 'workload' | 'after'>, nodes: Node[], pods: Pod[]): string[] {
  if (mover.workload.metadata.name !== 'virt-handler') return [];
  const hosts = new Set(
    pods
      .filter((pod) => pod.metadata.labels['kubevirt.io'] === 'virt-launcher' && !hasEnded(pod))
      .map(({ spec }) => spec.nodeName),
  );
  const pod = podAfter(mover);
  return nodes
    .filter((node) => hosts.has(node.metadata.name) && !(admits(pod, node) && obstacle(pod, node, true) === undefined))
    .map(({ metadata }) => metadata.name);
}

function problemOf(mover: Mover, nodes: Node[], pods: Pod[], room: Room): string | undefined {
  const { workload, target } = mover;
  const perNode = workload.kind === 'DaemonSet';
  const pod = podAfter(mover);
  const namesOf = (some: Node[]): string[] => some.map(({ metadata }) => metadata.name);

  const wanted = nodes.filter((node) => isAmong(target.terms, node));
  if (wanted.length === 0) return `There is no ${target.description}. Label one, or choose other nodes.`;
  const allowed = wanted.filter((node) => admits(pod, node));
  if (allowed.length === 0)
    return `Its own nodeSelector or node affinity, which is kept, allows no ${target.description}. Change that first.`;
  const ready = allowed.filter((node) => readinessOf(node)?.status === 'True' && (perNode || !node.spec.unschedulable));
  if (ready[0] === undefined) return `No ${target.description} is ready and uncordoned: ${someOf(namesOf(allowed))}.`;
  const open = namesOf(ready.filter((node) => obstacle(pod, node, perNode) === undefined));
  if (open.length === 0)
    return `It does not tolerate the taint ${obstacle(pod, ready[0], perNode)} of ${ready[0].metadata.name}. Add a toleration to the rule.`;
  const stranded = strandedVms(mover, nodes, pods);
  if (stranded.length > 0)
    return `VMs on ${someOf(stranded)} would lose their virt-handler. Migrate or stop them first.`;

  const requests = requestsOf(pod);
  const choices = perNode
    ? open.map((node) => [node])
    : Array.from({ length: workload.spec.replicas ?? 1 }, () => open);
  for (const some of choices) {
    const node = some.find((one) => room.lacks(one, requests) === undefined);
    if (node === undefined)
      return `There is not enough ${room.lacks(some[0] ?? '', requests)} free for it on ${someOf(some)}. Make room, or choose other nodes.`;
    room.take(node, requests);
  }
  return undefined;
}

/**
 * Returns the reason for each workload that cannot run on its target nodes. `pods` are the pods of the whole cluster.
 */
export function problemsOf(movers: Mover[], nodes: Node[], pods: Pod[]): Map<Workload, string> {
  const leaving = new Set(movers.flatMap(({ workload }) => podsOf(workload, pods)));
  const room = new Room(
    nodes,
    pods.filter((pod) => !hasEnded(pod) && !leaving.has(pod)),
  );
  // DaemonSets, which have no choice of node, are fitted first. The other workloads follow, largest memory request
  // first.
  const need = ({ workload }: Mover): number =>
    workload.kind === 'DaemonSet' ? Number.MAX_VALUE : (requestsOf(workload.spec.template.spec).get('memory') ?? 0);
  const problems = new Map<Workload, string>();
  for (const mover of movers.toSorted((a, b) => need(b) - need(a))) {
    const problem = problemOf(mover, nodes, pods, room);
    if (problem !== undefined) problems.set(mover.workload, problem);
  }
  return problems;
}
