import {
  apps,
  digestOf,
  jobName,
  keyUnavailableCode,
  labels,
  labelValue,
  ownLabels,
  reconciling,
  stalled,
  type ReconcileStatus,
} from '@spirula/api';
import { Job, jobRunOf, type Kube, Pod, podsOfJob } from '@spirula/kube';
import { type Scope, type Trial, trialJob, trialPod } from '@spirula/osd-workloads';
import { multusAnnotation } from '@spirula/storage-spec';
import { podOf, refusalOf } from './admission.ts';
import type { PodShape } from './kinds.ts';

// Only a pod on the node can show that the node pulls and runs an image, and that the named scheduler exists. A short
// trial Job shows both.

/** After this long, a failed Job is created again, and other nodes stop waiting for a Job that is still running. */
const patienceMs = 60_000;

/** The exit codes of a program that has failed by itself or could not be executed, and was not killed. */
const ownFailures = [1, 126, 127, 128];

/**
 * Returns whether a trial Job is needed, which is the case unless the old pod already proves all that the Job would.
 */
export function needsTrial({ metadata, spec }: PodShape, old: PodShape | undefined): boolean {
  if (old?.spec.schedulerName !== spec.schedulerName || old.spec.hostNetwork !== spec.hostNetwork) return true;
  if (old.metadata.annotations[multusAnnotation] !== metadata.annotations[multusAnnotation]) return true;
  const present = new Set([...old.spec.initContainers, ...old.spec.containers].map(({ image }) => image));
  return [...spec.initContainers, ...spec.containers].some(
    ({ image, imagePullPolicy }) => imagePullPolicy === 'Always' || !present.has(image),
  );
}

export interface TrialWait {
  reconcileStatus: ReconcileStatus;
  /** Whether the wait should end in a moment, in which case the rest of the failure domain waits too. */
  brief?: boolean;
}

export function judgeTrial(
  { node, image, schedulerName }: Trial,
  name: string,
  { job, pods, now }: { job?: Job; pods: Pod[]; now: number },
): TrialWait | undefined {
  const run = jobRunOf(job, pods, now);
  if (run.state === 'Ended' && run.succeeded) return undefined;
  const [pod] = pods;
  const ageMs = job ? now - Date.parse(job.metadata.creationTimestamp) : 0;
  const exitCode = pod?.status.containerStatuses[0]?.state.terminated?.exitCode ?? 0;
  if (run.state === 'Ended' && exitCode === keyUnavailableCode) {
    const next = 'Unseal Vault, or correct security.kms. No OSD is stopped meanwhile, and it is tried again.';
    return {
      reconcileStatus: stalled(
        'KeyUnavailable',
        `An OSD on ${node} could not get its LUKS key: ${run.message.trim().replace(/\.?$/, '.')}`,
        next,
      ),
    };
  }
  if (run.state === 'Ended' && ownFailures.includes(exitCode)) {
    const why = run.message.trim().replace(/\.$/, '') || `the check exited with ${exitCode}`;
    const next = 'Use a Ceph image that has what is missing. The official ones have it from v18.2.4 on.';
    return { reconcileStatus: stalled('ImageUnusable', `An OSD cannot start in ${image} on ${node}: ${why}.`, next) };
  }
  const ignored =
    pod && pod.spec.nodeName === undefined && pod.status.conditions.length === 0 && ageMs > patienceMs / 2;
  const trouble =
    run.state === 'Ended'
      ? run.message.trim() || 'it gave no reason'
      : ((run.state === 'Active' ? run.trouble : undefined) ??
        (ignored ? `no scheduler named ${schedulerName} has taken its pod` : undefined));
  const what = `The Job ${name}, which tries ${image} and Spirula's image on ${node},`;
  if (trouble === undefined)
    return {
      reconcileStatus: reconciling('CheckingNode', `${what} has not ended.`, 'It takes as long as pulling them does.'),
      brief: ageMs < patienceMs,
    };
  const next = `Fix that; "kubectl describe pods -A -l job-name=${name}" has the details. It is tried again.`;
  return {
    reconcileStatus: stalled('NodeCheckFailed', `${what} does not succeed: ${trouble.replace(/\.?$/, '.')}`, next),
  };
}

/**
 * Starts the trial Job unless it exists, and returns what to wait for. A Job that has succeeded is kept as the record
 * of that success.
 */
export async function runTrial(kube: Kube, scope: Scope, trial: Trial): Promise<TrialWait | undefined> {
  const { namespace, agentImage, cluster } = scope;
  const { resources: _, ...identity } = trial;
  const { network, security } = scope.settings;
  const surroundings = [network.multus ?? [], (trial.vaultKeys && security.vault) ?? []].flat();
  const name = jobName(
    'check',
    trial.node,
    digestOf(JSON.stringify([scope.name, agentImage, identity, ...surroundings])),
  );
  const job = await kube.get(Job, namespace, name);
  const seen = { job, pods: job ? await podsOfJob(kube, namespace, name, trial.node) : [], now: Date.now() };
  // The pods of a deleted Job with this name may not have gone yet.
  seen.pods = seen.pods.filter(({ metadata }) => metadata.creationTimestamp >= (job?.metadata.creationTimestamp ?? ''));
  const wait = judgeTrial(trial, name, seen);
  if (job) {
    const hasFailed = wait && jobRunOf(job, seen.pods).state === 'Ended';
    if (hasFailed && seen.now - Date.parse(job.metadata.creationTimestamp) > patienceMs)
      await kube.remove(Job, job, 'Background');
    return wait;
  }
  // The pod requests no resources, so that it fits on a full node. The other sizes are tried if a LimitRange forbids
  // that.
  const smallest = { requests: { cpu: '0', memory: '0' }, limits: { cpu: '1', memory: '512Mi' } };
  const small = { limits: { cpu: '250m', memory: '512Mi' } };
  const owner = { apiVersion: Job.apiVersion, kind: Job.kind, name, uid: cluster.metadata.uid };
  let refusal: string | undefined;
  for (const resources of [smallest, small, scope.settings.resources.prepareosd ?? {}, trial.resources]) {
    const template = trialPod(scope, { ...trial, resources });
    const own = await refusalOf(kube.mayCreate(Pod, podOf(namespace, owner, template)));
    refusal ??= own;
    if (own !== undefined) continue;
    await kube.ensure(Job, trialJob(scope, name, template));
    return wait;
  }
  const message = `The pod that would try ${trial.image} on ${trial.node} is refused: ${refusal}`;
  return { reconcileStatus: stalled('NodeCheckFailed', message, 'Let the namespace have one more small pod.') };
}

export async function removeTrials(kube: Kube, namespace: string, cluster: string, purpose: string): Promise<void> {
  const selector = { ...ownLabels(cluster, apps.imageCheck), [labels.checkFor]: labelValue(purpose) };
  for (const job of await kube.list(Job, namespace, selector)) await kube.remove(Job, job, 'Background');
}
