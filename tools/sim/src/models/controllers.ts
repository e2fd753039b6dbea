import { isDeepStrictEqual } from 'node:util';
import { digestOf, NodeAffinity } from '@spirula/api';
import { meetsAffinity } from '@spirula/disks';
import { isConflict, isNotFound } from '@spirula/kube';
import { parseQuantity } from '@spirula/storage-spec';
import {
  type Api,
  type Deployment,
  isReady,
  type Job,
  type Node,
  pathTo,
  type Pod,
  type PodSpec,
  type Stored,
} from './objects.ts';
import type { Time } from './time.ts';

const templateMark = 'sim/template';

/** Runs `sync` for each key soon after it is touched, and never twice at once. */
export function syncer(time: Time, sync: (key: string) => Promise<unknown>): (key: string) => void {
  const states = new Map<string, 'due' | 'running' | 'again'>();
  const touch = (key: string): void => {
    const state = states.get(key);
    if (state) return void states.set(key, state === 'due' ? state : 'again');
    states.set(key, 'due');
    time.soon(5, 80, () => {
      states.set(key, 'running');
      const ended = (again: boolean): void => {
        const touched = again || states.get(key) === 'again';
        states.delete(key);
        if (touched) touch(key);
      };
      void sync(key).then(
        () => ended(false),
        (error: unknown) => (isConflict(error) || isNotFound(error) ? ended(isConflict(error)) : Promise.reject(error)),
      );
    });
  };
  return touch;
}

/** Kubernetes' controllers and scheduler, for Deployments of at most one pod, Jobs of one try, and claims. */
export class Controllers {
  readonly #api: Api;
  readonly #time: Time;
  readonly #nodes = new Map<string, Node>();
  /** These three are by the owner's uid. */
  readonly #owners = new Map<string, Deployment | Job>();
  readonly #pods = new Map<string, Map<string, Pod>>();
  readonly #tried = new Set<string>();
  readonly #unplaced = new Set<string>();

  constructor(api: Api, time: Time) {
    this.#api = api;
    this.#time = time;
    const touch = syncer(time, (uid) => this.#sync(uid));
    api.watch('nodes', (node, deleted) => {
      if (deleted) this.#nodes.delete(node.metadata.name);
      else this.#nodes.set(node.metadata.name, node as Node);
      for (const uid of deleted ? this.#pods.keys() : this.#unplaced) touch(uid);
    });
    for (const plural of ['deployments', 'jobs'])
      api.watch(plural, (owner, deleted) => {
        if (deleted) this.#owners.delete(owner.metadata.uid);
        else this.#owners.set(owner.metadata.uid, { ...owner, kind: plural === 'jobs' ? 'Job' : 'Deployment' } as Job);
        touch(owner.metadata.uid);
      });
    api.watch('pods', (pod, deleted) => {
      const uid = pod.metadata.ownerReferences?.[0]?.uid ?? '';
      if (deleted) this.#podsOf(uid).delete(pod.metadata.name);
      else this.#podsOf(uid).set(pod.metadata.name, pod as Pod);
      touch(uid);
    });
    api.watch('persistentvolumeclaims', (claim, deleted) => {
      const { spec, status } = claim as Stored<{ resources: { requests: object } }, { phase: string }>;
      if (!deleted && status.phase === 'Pending')
        void this.#setStatus('persistentvolumeclaims', claim, { phase: 'Bound', capacity: spec.resources.requests });
    });
  }

  #podsOf(uid: string): Map<string, Pod> {
    const pods = this.#pods.get(uid) ?? new Map<string, Pod>();
    this.#pods.set(uid, pods);
    return pods;
  }

  async #setStatus(plural: string, { metadata, status: old }: Stored, status: object): Promise<void> {
    const isSet = ([key, value]: [string, unknown]): boolean =>
      isDeepStrictEqual((old as Record<string, unknown>)[key] ?? 0, value);
    if (!Object.entries(status).every(isSet))
      await this.#api.send('PATCH', `${pathTo(plural, metadata.namespace, metadata.name)}/status`, { status });
  }

  async #sync(uid: string): Promise<void> {
    const owner = this.#owners.get(uid);
    const pods = [...this.#podsOf(uid).values()];
    const mark = owner ? digestOf(JSON.stringify(owner.spec.template)) : '';
    const wanted =
      owner !== undefined && !owner.metadata.deletionTimestamp && (owner as Deployment).spec.replicas !== 0;
    for (const { metadata, spec } of pods) {
      const path = pathTo('pods', metadata.namespace, metadata.name);
      if (spec.nodeName ? !this.#nodes.has(spec.nodeName) : this.#nodeFor(spec, owner))
        await this.#api.send('DELETE', path, { gracePeriodSeconds: 0 });
      else if (!metadata.deletionTimestamp && !(wanted && metadata.annotations?.[templateMark] === mark))
        await this.#api.send('DELETE', path, {});
    }
    if (!owner) return;
    const isJob = owner.kind === 'Job';
    // An evicted pod's successor is made at once. After a change, the old pod must go first.
    const inTheWay = pods.some(
      ({ metadata }) => isJob || !metadata.deletionTimestamp || metadata.annotations?.[templateMark] !== mark,
    );
    if (wanted && !inTheWay && !this.#tried.has(uid)) await this.#createPod(owner, mark);
    else if (isJob) await this.#finishJob(owner as Job, pods[0]);
    if (isJob) return;
    const replicas = [...this.#podsOf(uid).values()].filter(({ metadata }) => !metadata.deletionTimestamp).length;
    await this.#setStatus('deployments', owner, {
      observedGeneration: owner.metadata.generation,
      replicas,
      updatedReplicas: replicas,
    });
  }

  #nodeFor(spec: PodSpec, owner?: Stored): string | undefined {
    const { nodeSelector, affinity } = spec;
    const pinned = nodeSelector?.['kubernetes.io/hostname'];
    const steering = {
      nodeAffinity: NodeAffinity.optional().parse((affinity as { nodeAffinity?: unknown } | undefined)?.nodeAffinity),
    };
    const isAgentJob = owner?.metadata.ownerReferences?.[0]?.kind === 'OsdOperation';
    const fits = (node?: Node): boolean =>
      node !== undefined &&
      (isAgentJob || (isReady(node) && !node.spec.unschedulable)) &&
      this.#hasRoom(node, spec) &&
      meetsAffinity(steering, node.metadata.name, node.metadata.labels ?? {});
    return (pinned === undefined ? [...this.#nodes.values()] : [this.#nodes.get(pinned)]).find(fits)?.metadata.name;
  }

  #hasRoom({ metadata, status }: Node, spec: PodSpec): boolean {
    const memoryOf = ({ containers }: PodSpec): number =>
      parseQuantity(containers[0]?.resources?.requests?.memory ?? '') ?? 0;
    if (memoryOf(spec) === 0) return true;
    const taken = this.#pods
      .values()
      .flatMap((pods) => pods.values())
      .filter((pod) => pod.spec.nodeName === metadata.name && !['Succeeded', 'Failed'].includes(pod.status.phase))
      .reduce((sum, pod) => sum + memoryOf(pod.spec), 0);
    return taken + memoryOf(spec) <= (parseQuantity(status.allocatable?.memory ?? '') ?? 0);
  }

  async #createPod(owner: Deployment | Job, mark: string): Promise<void> {
    const { name, namespace, uid } = owner.metadata;
    const { metadata, spec } = owner.spec.template;
    const isJob = owner.kind === 'Job';
    const nodeName = this.#nodeFor(spec, owner);
    const pod = (await this.#api.send('POST', pathTo('pods', namespace), {
      metadata: {
        name: `${name}-${this.#time.uuid().slice(0, 8)}`,
        labels: {
          ...metadata?.labels,
          ...(isJob ? { 'batch.kubernetes.io/job-name': name } : { 'pod-template-hash': mark }),
        },
        annotations: { ...metadata?.annotations, [templateMark]: mark },
        // A Deployment stands in for its ReplicaSet.
        ownerReferences: [
          {
            apiVersion: isJob ? 'batch/v1' : 'apps/v1',
            kind: owner.kind,
            name: isJob ? name : `${name}-${mark}`,
            uid,
            controller: true,
          },
        ],
      },
      spec: { ...spec, nodeName },
    })) as Pod;
    if (!this.#podsOf(uid).has(pod.metadata.name)) this.#podsOf(uid).set(pod.metadata.name, pod);
    if (nodeName && isJob) this.#tried.add(uid);
    if (nodeName) return void this.#unplaced.delete(uid);
    this.#unplaced.add(uid);
    await this.#setStatus('pods', pod, {
      conditions: [{ type: 'PodScheduled', status: 'False', message: 'no node is available' }],
    });
  }

  async #finishJob(job: Job, pod?: Pod): Promise<void> {
    const { metadata, spec, status } = job;
    if (status.conditions || metadata.deletionTimestamp || (pod && !['Succeeded', 'Failed'].includes(pod.status.phase)))
      return;
    const types = pod?.status.phase === 'Succeeded' ? ['SuccessCriteriaMet', 'Complete'] : ['FailureTarget', 'Failed'];
    const now = new Date().toISOString();
    const times = { startTime: now, ...(types.includes('Complete') && { completionTime: now }) };
    await this.#setStatus('jobs', job, { ...times, conditions: types.map((type) => ({ type, status: 'True' })) });
    const ms = (spec.ttlSecondsAfterFinished ?? 86_400) * 1000;
    // Without a policy, the real API server would leave the Job's pods, and the Job itself under the finalizer "orphan".
    const options = { propagationPolicy: 'Background', preconditions: { uid: metadata.uid } };
    this.#time.soon(
      ms,
      ms,
      () => void this.#api.send('DELETE', pathTo('jobs', metadata.namespace, metadata.name), options).catch(() => {}),
    );
  }
}
