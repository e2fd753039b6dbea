import { type Kube, type Selector, selectorOf } from './client.ts';
import { type BareDeployment, type Deployment, Job, Pod } from './kinds.ts';

/** Returns why a pod is not running, in Kubernetes' words, or undefined if nothing is known to be wrong. */
export function podTrouble({ status }: Pod): string | undefined {
  const unscheduled = status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled) return `it cannot be scheduled: ${unscheduled.message ?? 'no reason given'}`;
  for (const { state, lastState } of [...status.initContainerStatuses, ...status.containerStatuses]) {
    const waiting = state.waiting?.reason;
    if (waiting === 'PodInitializing' || waiting === 'ContainerCreating') continue;
    // The message is the same whether the container has just exited or is being restarted, so that a crash loop does
    // not cause a stream of status writes.
    const ended = state.terminated ?? lastState.terminated;
    if (ended && ended.exitCode !== 0)
      return ended.message?.trim() || `it exited with ${ended.exitCode} (${ended.reason})`;
    if (waiting === 'ErrImagePull' || waiting === 'ImagePullBackOff') return 'its image cannot be pulled';
    if (waiting !== undefined) return state.waiting?.message ?? waiting;
  }
  return status.message;
}

/**
 * Returns why a Deployment's pod is not running. Unlike `podTrouble`, this function also covers a pod whose creation
 * was refused, as happens under a strict Pod Security level.
 */
export function deploymentTrouble(
  deployment: Pick<BareDeployment, 'status'> | undefined,
  pods: Pod[],
): string | undefined {
  const refused = deployment?.status.conditions.find(
    ({ type, status }) => type === 'ReplicaFailure' && status === 'True',
  );
  // A pod that is being deleted was told to stop, so the codes with which its containers exit are no fault.
  const staying = pods.filter(({ metadata }) => metadata.deletionTimestamp === undefined);
  // The pod's name is removed, because the message names a new pod at each attempt.
  return refused?.message?.replace(/^pods "[^"]*"/, 'its pod') ?? staying.map(podTrouble).find(Boolean);
}

/**
 * Counts a Deployment's pods in any phase. The count is at least 1 until the Deployment controller has observed the
 * current generation, because the controller may still create a pod.
 */
export function podsLeft({ metadata, status }: Deployment, pods: Pod[]): number {
  return Math.max(pods.length, status.replicas, status.observedGeneration < metadata.generation ? 1 : 0);
}

/** The state of a Job that runs one pod once. `Ended` means that no pod of the Job is running or will ever run. */
export type JobRun =
  | { state: 'Absent'; job?: undefined }
  | { state: 'Active'; job?: Job; trouble?: string }
  | { state: 'Ended'; job: Job; succeeded: boolean; message: string; node?: string };

/** Returns the Job, or undefined if the Job is gone or is already being deleted. */
export function removable({ job }: JobRun): Job | undefined {
  return job?.metadata.deletionTimestamp === undefined ? job : undefined;
}

/**
 * Lists the pods that match `labels` and are either on the node or not yet scheduled. The API server has an index on
 * `spec.nodeName`, whereas a label selector alone makes the server scan every pod.
 */
export async function pinnedPods(kube: Kube, namespace: string, node: string, labels: Selector): Promise<Pod[]> {
  const pods = new Map<string, Pod>();
  // The unscheduled pods are listed first, so that a pod that is scheduled between the two lists is not missed.
  for (const name of ['', node]) {
    const query = { fieldSelector: `spec.nodeName=${name}`, labelSelector: selectorOf(labels) };
    const { items } = await kube.listRaw(Pod, namespace, query);
    for (const pod of items.map((raw) => Pod.schema.parse(raw))) pods.set(pod.metadata.uid, pod);
  }
  return [...pods.values()];
}

/**
 * Lists a Job's pods. If `node` names the node that the pods are pinned to, the whole namespace is searched only when
 * `pinnedPods` finds none.
 */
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
  // The container's exit is known seconds before the Job controller records it in the Job's conditions.
  const exitOf = (pod: Pod): Pod['status']['containerStatuses'][number]['state']['terminated'] =>
    pod.status.containerStatuses[0]?.state.terminated;
  const live = pods.find((pod) => !exitOf(pod) && pod.status.phase !== 'Failed');
  if (live) return { state: 'Active', job, trouble: podTrouble(live) };
  const verdict = job.status.conditions.find(
    ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
  );
  const [pod] = pods;
  if (!pod && !verdict) {
    // A Job's status does not say why its pod was refused. Only the Job's Events do.
    const overdue = now - Date.parse(job.metadata.creationTimestamp) > 15_000;
    const trouble = `it has no pod. "kubectl describe job -n ${job.metadata.namespace} ${job.metadata.name}" says why; the namespace must allow privileged pods`;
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
