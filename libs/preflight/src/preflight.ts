import { osdNames, type OsdRecord, stalled, type StringMap } from '@spirula/api';
import { Deployment, isConflict, type Kube, type Manifest, Pod } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';
import { admitPod, missingVolume, podOf, refusalOf } from './admission.ts';
import type { Topology } from './affinity.ts';
import { hasLabels, hostsInReach, observeNode, observeTopology, podsLabelled } from './cluster-state.ts';
import { type PodShape, type PodTemplate, ResourceQuota } from './kinds.ts';
import { type Charge, exceededQuota } from './quota.ts';
import { exclusion, type Misfit, misfitOf, type NodeState } from './schedule.ts';
import { needsTrial, runTrial, type TrialWait } from './trial.ts';

/** The pod that an OSD would get. */
export interface Successor {
  record: OsdRecord;
  template: PodTemplate;
  /** The labels of the old pod, which would be stopped to make way for this one. */
  replaces: StringMap;
  /**
   * The new pod's Deployment, if that has yet to be created. The objects that the pod mounts are then created together
   * with the Deployment, so they need not exist yet.
   */
  deployment?: Manifest;
}

export interface Verdict {
  /** For each OSD id, the reason why the OSD's new pod would not start, or is not yet known to start. */
  waits: Map<number, TrialWait>;
  /** Whether any node needed a trial Job. */
  usedJobs: boolean;
}

interface Arrival extends Charge, Successor {}

/** How many other nodes are read for a portable OSD that no longer fits its own. */
const mostAlternatives = 20;

/**
 * Finds out, with the old pods still running, whether the new pods would all be admitted, scheduled and started.
 * `purpose` labels the trial Jobs that this creates, so that `removeTrials` can find them.
 */
export function preflight(kube: Kube, scope: Scope, purpose: string, successors: Successor[]): Promise<Verdict> {
  return new Preflight(kube, scope, purpose).run(successors);
}

/**
 * One run of the preflight check. It remembers the new pods of the nodes that have already passed, since all the new
 * pods share quotas and topology domains.
 */
class Preflight {
  readonly #kube: Kube;
  readonly #scope: Scope;
  readonly #purpose: string;
  readonly #verdict: Verdict = { waits: new Map(), usedJobs: false };
  readonly #accepted: { node: string; arrival: Arrival; old: PodShape[] }[] = [];
  #topology?: Topology;

  constructor(kube: Kube, scope: Scope, purpose: string) {
    this.#kube = kube;
    this.#scope = scope;
    this.#purpose = purpose;
  }

  async run(successors: Successor[]): Promise<Verdict> {
    if (successors.length === 0) return this.#verdict;
    const quotas = await this.#kube.list(ResourceQuota, this.#scope.namespace);
    // A portable OSD is judged alone, since it may go to any node.
    for (const group of Map.groupBy(successors, ({ record }) => record.node ?? record.id).values()) {
      const [home, arrivals] = await Promise.all([this.#homeOf(group), this.#admitEach(group, quotas)]);
      const wait = arrivals.length > 0 ? await this.#check(arrivals, home, quotas) : undefined;
      if (wait) for (const { record } of arrivals) this.#verdict.waits.set(record.id, wait);
    }
    return this.#verdict;
  }

  /** Dry-runs each pod through admission. A pod that is refused does not hold up the other pods of its node. */
  async #admitEach(group: Successor[], quotas: ResourceQuota[]): Promise<Arrival[]> {
    const answers = await Promise.all(group.map(async (one) => [one, await this.#admit(one, quotas)] as const));
    return answers.flatMap(([successor, answer]) => {
      if ('pod' in answer) return [answer];
      this.#verdict.waits.set(successor.record.id, refusal([successor], 'PodRefused', 'would not start', answer));
      return [];
    });
  }

  async #check(
    arrivals: Arrival[],
    home: NodeState | undefined,
    quotas: ResourceQuota[],
  ): Promise<TrialWait | undefined> {
    // A quota is charged for an old pod even if that pod was never scheduled.
    const lists =
      quotas.length > 0
        ? arrivals.map(({ replaces }) => podsLabelled(this.#kube, this.#scope.namespace, replaces))
        : [];
    const charged = (await Promise.all(lists)).flat();
    const cause = exceededQuota(
      quotas,
      [...this.#accepted.map(({ arrival }) => arrival), ...arrivals],
      [...this.#accepted.flatMap((one) => one.old), ...charged],
    );
    if (cause !== undefined)
      return refusal(arrivals, 'PodRefused', 'would be refused', {
        cause,
        fix: 'Raise the quota, or lower resources.',
      });

    const node = await this.#findNode(arrivals, home);
    if (typeof node !== 'string')
      return refusal(arrivals, 'Unschedulable', `could not be scheduled${home ? ` on ${home.host.name}` : ''}`, node);
    const wait = await this.#try(arrivals, node, node === home?.host.name ? home.pods : []);
    if (wait && !wait.brief) return wait;
    for (const arrival of arrivals)
      this.#accepted.push({
        node,
        arrival,
        old: charged.filter(({ metadata }) => this.#isReplaced(metadata, [arrival])),
      });
    return wait;
  }

  #isReplaced({ namespace, labels }: { namespace: string; labels: StringMap }, by: Successor[]): boolean {
    return namespace === this.#scope.namespace && by.some(({ replaces }) => hasLabels(labels, replaces));
  }

  async #homeOf([first]: Successor[]): Promise<NodeState | undefined> {
    if (!first) return undefined;
    const name =
      first.record.node ?? (await this.#kube.list(Pod, this.#scope.namespace, first.replaces))[0]?.spec.nodeName;
    return name === undefined ? undefined : observeNode(this.#kube, name);
  }

  async #admit(successor: Successor, quotas: ResourceQuota[]): Promise<Arrival | Misfit> {
    const { namespace, name, cluster } = this.#scope;
    const { record, template, deployment } = successor;
    const fix = 'Correct the OsdCluster, or change what refuses the pod.';
    const owner = {
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      name: `${name}-osd-${record.id}`,
      uid: cluster.metadata.uid,
    };
    // A Deployment gives its pods a unique pod-template-hash, and a placement can refer to that in matchLabelKeys.
    const labels = { ...template.metadata.labels, 'pod-template-hash': `new-${record.id}` };
    const pod = podOf(namespace, owner, { ...template, metadata: { ...template.metadata, labels } });
    const admitted = await admitPod(this.#kube, pod, quotas);
    if (typeof admitted === 'string') return { cause: admitted, fix };
    const cause = deployment
      ? await refusalOf(this.#kube.mayCreate(Deployment, deployment).catch(unlessItExists))
      : await missingVolume(this.#kube, admitted.pod);
    return cause === undefined ? { ...successor, ...admitted } : { cause, fix: deployment ? fix : 'Restore it.' };
  }

  /** Returns the OSDs' current node if their new pods fit there. For a portable OSD, another node will do as well. */
  async #findNode(arrivals: Arrival[], home: NodeState | undefined): Promise<string | Misfit> {
    const misfit = home
      ? await this.#misfitOn(home, arrivals)
      : { cause: 'there is no node for it', fix: 'Add a node, or change placement.' };
    const [first] = arrivals;
    if (!misfit || !first || first.record.node !== undefined) return misfit ?? home?.host.name ?? '';
    const hosts = (await hostsInReach(this.#kube, first.pod)).filter((host) => !exclusion(first.pod, host));
    for (const { name } of hosts.slice(0, mostAlternatives)) {
      const node = await observeNode(this.#kube, name);
      if (node && !(await this.#misfitOn(node, arrivals))) return name;
    }
    const others =
      hosts.length > mostAlternatives ? `none of the first ${mostAlternatives} other nodes` : 'no other node';
    return { ...misfit, cause: `${misfit.cause}, and ${others} would take it` };
  }

  async #misfitOn(node: NodeState, arrivals: Arrival[]): Promise<Misfit | undefined> {
    const pods = arrivals.map(({ pod }) => pod);
    if (!this.#topology?.hosts.size) this.#topology = await observeTopology(this.#kube, pods);
    const replaced = [...this.#accepted.map(({ arrival }) => arrival), ...arrivals];
    const staying = node.pods.filter(({ metadata }) => !this.#isReplaced(metadata, replaced));
    const earlier = this.#accepted.filter((one) => one.node === node.host.name).map(({ arrival }) => arrival.pod);
    const bound = [
      ...this.#topology.pods.filter((pod) => !this.#isReplaced(pod, replaced)),
      ...this.#accepted.map((one) => ({ ...one.arrival.pod.metadata, node: one.node })),
    ];
    return misfitOf(pods, { ...node, pods: [...staying, ...earlier] }, { ...this.#topology, pods: bound });
  }

  async #try(arrivals: Arrival[], node: string, present: PodShape[]): Promise<TrialWait | undefined> {
    const vaultKeys = arrivals.flatMap(({ record }) => record.vaultKey ?? []);
    const untried = arrivals.filter(
      (arrival) =>
        arrival.record.vaultKey !== undefined ||
        needsTrial(
          arrival.pod,
          present.find(({ metadata }) => this.#isReplaced(metadata, [arrival])),
        ),
    );
    const trials = untried.map(({ pod: { spec }, record, template }) => ({
      purpose: this.#purpose,
      node,
      image: template.spec.containers[0].image,
      schedulerName: spec.schedulerName,
      hostNetwork: spec.hostNetwork,
      onClaims: record.claims !== undefined && record.mode === 'raw',
      ...(vaultKeys.length > 0 && { vaultKeys }),
      resources: spec.containers[0]?.resources ?? {},
    }));
    for (const trial of new Map(
      trials.map((one) => [`${one.image} ${one.schedulerName} ${one.onClaims}`, one]),
    ).values()) {
      this.#verdict.usedJobs = true;
      const wait = await runTrial(this.#kube, this.#scope, trial);
      if (wait) return wait;
    }
    return undefined;
  }
}

function refusal(osds: Successor[], reason: string, verb: string, { cause, fix }: Misfit): TrialWait {
  const pods = `${osds.length > 1 ? 'The new pods' : 'The new pod'} of ${osdNames(osds.map(({ record }) => record.id))}`;
  return {
    reconcileStatus: stalled(
      reason,
      `${pods} ${verb}: ${cause.replace(/\.?$/, '.')}`,
      `${fix} Nothing is stopped for it meanwhile.`,
    ),
  };
}

/** Another worker may have created the Deployment since it was found missing. */
function unlessItExists(error: unknown): void {
  if (!isConflict(error)) throw error;
}
