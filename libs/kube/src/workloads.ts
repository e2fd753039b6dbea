import { type Kube, type Selector, selectorOf } from './client.ts';
import { type BareDeployment, type Deployment, Job, Pod } from './kinds.ts';

/** Why a pod is not running, in Kubernetes' words. Undefined if nothing is known to be wrong. */
export function podTrouble({ status }: Pod): string | undefined {
  const unscheduled = status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled) return `it cannot be scheduled: ${unscheduled.message ?? 'no reason given'}`;
  for (const { state, lastState } of [...status.initContainerStatuses, ...status.containerStatuses]) {
    const waiting = state.waiting?.reason;
    if (waiting === 'PodInitializing' || waiting === 'ContainerCreating') continue;
    // The same words whether it is between restarts or in one, so that a crash loop causes no stream of writes.
    const ended = state.terminated ?? lastState.terminated;
    if (ended && ended.exitCode !== 0)
      return ended.message?.trim() || `it exited with ${ended.exitCode} (${ended.reason})`;
    if (waiting === 'ErrImagePull' || waiting === 'ImagePullBackOff') return 'its image cannot be pulled';
    if (waiting !== undefined) return state.waiting?.message ?? waiting;
  }
  return status.message;
}

/** The same for a Deployment, whose pod may also have been refused, as it is by a strict Pod Security level. */
export function deploymentTrouble(
  deployment: Pick<BareDeployment, 'status'> | undefined,
  pods: Pod[],
): string | undefined {
  const refused = deployment?.status.conditions.find(
    ({ type, status }) => type === 'ReplicaFailure' && status === 'True',
  );
  // The message names a new pod at each try.
  return refused?.message?.replace(/^pods "[^"]*"/, 'its pod') ?? pods.map(podTrouble).find(Boolean);
}

/** A Deployment's pods in any phase. Until its controller has caught up, it may still create one. */
export function podsLeft({ metadata, status }: Deployment, pods: Pod[]): number {
  return Math.max(pods.length, status.replicas, status.observedGeneration < metadata.generation ? 1 : 0);
}

/** A Job that runs one pod once. `Ended` means that nothing of it runs any more or ever will. */
export type JobRun =
  | { state: 'Absent'; job?: undefined }
  | { state: 'Active'; job?: Job; trouble?: string }
  | { state: 'Ended'; job: Job; succeeded: boolean; message: string; node?: string };

/** The Job, unless it is gone or already being deleted. */
export function removable({ job }: JobRun): Job | undefined {
  return job?.metadata.deletionTimestamp === undefined ? job : undefined;
}

/** Pods that are pinned to a node. The server has an index for that, where labels alone take it through every pod. */
export async function pinnedPods(kube: Kube, namespace: string, node: string, labels: Selector): Promise<Pod[]> {
  const pods = new Map<string, Pod>();
  // The unscheduled ones first, so that none slips between the two.
  for (const name of ['', node]) {
    const query = { fieldSelector: `spec.nodeName=${name}`, labelSelector: selectorOf(labels) };
    const { items } = await kube.listRaw(Pod, namespace, query);
    for (const pod of items.map((raw) => Pod.schema.parse(raw))) pods.set(pod.metadata.uid, pod);
  }
  return [...pods.values()];
}

/** Given the node that they are pinned to, they are looked for elsewhere only if it has none. */
export async function podsOfJob(kube: Kube, namespace: string, name: string, node?: string): Promise<Pod[]> {
  const selector = { 'batch.kubernetes.io/job-name': name };
  const pinned = node === undefined ? [] : await pinnedPods(kube, namespace, node, selector);
  return pinned.length > 0 ? pinned : kube.list(Pod, namespace, selector);
}

export async function observeJob(kube: Kube, namespace: string, name: string): Promise<JobRun> {
  const job = await kube.get(Job, namespace, name);
  return jobRunOf(job, await podsOfJob(kube, namespace, name));
}

export function jobRunOf(job: Job | undefined, pods: Pod[], now = Date.now()): JobRun {
  if (!job) return pods.length === 0 ? { state: 'Absent' } : { state: 'Active' };
  if (job.metadata.deletionTimestamp) return { state: 'Active', job };
  // The container's exit is known seconds before the Job's controller sums it up.
  const exitOf = (pod: Pod): Pod['status']['containerStatuses'][number]['state']['terminated'] =>
    pod.status.containerStatuses[0]?.state.terminated;
  const live = pods.find((pod) => !exitOf(pod) && pod.status.phase !== 'Failed');
  if (live) return { state: 'Active', job, trouble: podTrouble(live) };
  const verdict = job.status.conditions.find(
    ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
  );
  const [pod] = pods;
  if (!pod && !verdict) {
    // A Job's status does not say why its pod was refused. Only its Events do.
    const overdue = now - Date.parse(job.metadata.creationTimestamp) > 15_000;
    const trouble = 'it has no pod. "kubectl describe job" says why; the namespace must allow privileged pods';
    return { state: 'Active', job, trouble: overdue ? trouble : undefined };
  }
  const exit = pod && exitOf(pod);
  return {
    state: 'Ended',
    job,
    succeeded: exit ? exit.exitCode === 0 : verdict?.type === 'Complete',
    message: exit?.message ?? (pod && podTrouble(pod)) ?? verdict?.message ?? '',
    node: pod?.spec.nodeName,
  };
}
