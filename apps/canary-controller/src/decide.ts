import {
  hasEnded,
  plural,
  reconciling,
  type Refusal,
  type ServiceCanary,
  type ServiceCanaryStatus,
  type ReconcileStatus,
  stalled,
} from '@spirula/api';
import type { Figures } from '@spirula/bus';
import type { Entry } from '@spirula/controller/journal';
import { type Pod, podTrouble } from '@spirula/kube';
import { evidenceIn, failureIn, sum, talliesOf } from './evidence.ts';

/** How long hints may wait in the canary's backlog while it finishes none of them, before it is rolled back. */
const unservedMs = 20_000;

export interface CanaryFacts {
  now: number;
  canary: ServiceCanary;
  /** The stable Deployment. It is `settled` once all its pods run `image` and are available. */
  stable?: { image: string; settled: boolean; trouble?: string };
  /** The canary's Deployment. It is `foreign` if an earlier canary left it. */
  trial?: { foreign: boolean; trouble?: string };
  pods: Pod[];
  figures: Figures[];
  backlog: number;
}

export type CanaryStep = { kind: 'done' | 'deploy' | 'undeploy' } | ({ kind: 'record' } & Entry<ServiceCanaryStatus>);

const isReady = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp && status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');

function end(phase: 'Promoted' | 'RolledBack' | 'Refused', { reason, message }: Refusal, now: number): CanaryStep {
  const state = phase === 'Promoted' || reason === 'Aborted' ? 'Ready' : 'Stalled';
  const then = phase === 'RolledBack' ? ' Stable has all the work again.' : '';
  const fields = { phase, verdict: reason, weight: 0, unserved: undefined, since: new Date(now).toISOString() };
  return { kind: 'record', event: phase, reconcileStatus: { state, reason, message: message + then }, fields };
}

/** Returns the next step for a canary. This function is pure. */
export function decideCanary(facts: CanaryFacts): CanaryStep {
  const { now, canary, stable, trial } = facts;
  const { spec, status } = canary;
  if (hasEnded(canary)) return { kind: trial ? 'undeploy' : 'done' };
  if (status.phase === undefined) return admit(facts);
  if (status.phase === 'Promoting') return promote(facts);

  const blocker = refusalOf(facts);
  if (blocker) {
    const step = end('RolledBack', blocker, now);
    return step.kind === 'record' ? { ...step, fields: { ...figuresOf(facts), ...step.fields } } : step;
  }
  if (status.phase === 'Running') return spec.shadow ? shadow(facts) : run(facts);
  if (!trial || trial.foreign) return { kind: trial ? 'undeploy' : 'deploy' };
  if (facts.pods.filter(isReady).length >= spec.replicas && stable)
    return spec.shadow ? shadow(facts) : nextStep(facts);
  const next = `It gets work once it is ready, and is rolled back if that takes over ${spec.limits.startSeconds} s.`;
  return { kind: 'record', reconcileStatus: reconciling('Starting', `Its pod is not ready yet.`, next) };
}

function admit({ now, canary: { metadata, spec }, stable }: CanaryFacts): CanaryStep {
  const refuse = (reason: string, message: string): CanaryStep => end('Refused', { reason, message }, now);
  if (!stable)
    return refuse(
      'NoStable',
      `${metadata.namespace} has no Deployment spirula-${spec.service}. A canary belongs in the namespace of the chart.`,
    );
  if (spec.shadow && spec.service === 'watcher')
    return refuse('NoDecisions', 'The watcher decides nothing, so it has no shadow. Start a canary of it.');
  const reconcileStatus = reconciling(
    'Starting',
    `Starting ${spec.image} beside ${stable.image}.`,
    'It gets work once it is ready.',
  );
  const fields = {
    phase: 'Starting',
    since: new Date(now).toISOString(),
    weight: 0,
    previousImage: stable.image,
  } as const;
  return { kind: 'record', event: 'Starting', reconcileStatus, fields };
}

function refusalOf(facts: CanaryFacts): Refusal | undefined {
  const { now, canary, stable, trial, pods, figures } = facts;
  const { spec, status } = canary;
  if (spec.abort) return { reason: 'Aborted', message: 'It was aborted.' };
  const expected = [status.previousImage, ...(status.phase === 'Promoting' ? [spec.image] : [])];
  if (!stable || !expected.includes(stable.image))
    return { reason: 'StableChanged', message: 'Something else changed the image of stable, or deleted it.' };

  const trouble = trial?.foreign ? undefined : (trial?.trouble ?? pods.map(podTrouble).find(Boolean));
  const crashed = pods.some(({ status: { containerStatuses } }) =>
    containerStatuses.some(
      ({ restartCount = 0, state }) => restartCount > 0 || (state.terminated?.exitCode ?? 0) !== 0,
    ),
  );
  if (crashed) return { reason: 'Crashed', message: `It crashed: ${trouble ?? 'its container was restarted'}.` };
  if (status.phase === 'Starting') {
    // An unschedulable pod may still get a node, but an image that cannot be pulled or run will not fix itself.
    const hopeless = trouble !== undefined && !trouble.startsWith('it cannot be scheduled');
    const late = now - Date.parse(status.since ?? '') > spec.limits.startSeconds * 1000;
    const cause = trouble ?? `it was not ready within ${spec.limits.startSeconds} s`;
    return hopeless || late ? { reason: 'NeverStarted', message: `It did not start: ${cause}.` } : undefined;
  }
  if (!pods.some(isReady))
    return { reason: 'Absent', message: `It has no ready pod any more${trouble ? `: ${trouble}` : ''}.` };
  if (spec.shadow) return undefined;
  const { unserved } = figuresOf(facts);
  if (unserved && now - Date.parse(unserved.since) > unservedMs)
    return { reason: 'Absent', message: `It has taken none of its hints for ${unservedMs / 1000} s.` };
  return failureIn(status.weights?.length ?? 0, spec, figures);
}

function figuresOf({ now, canary: { spec, status }, figures, backlog }: CanaryFacts): ServiceCanaryStatus {
  const canary = sum(talliesOf(figures, spec.shadow ? 'shadow' : 'canary'));
  const stable = sum(talliesOf(figures, 'stable'));
  if (!spec.shadow) {
    const same = status.unserved?.passes === canary.passes ? status.unserved : undefined;
    return {
      stable,
      canary,
      unserved: backlog > 0 ? (same ?? { since: new Date(now).toISOString(), passes: canary.passes }) : undefined,
    };
  }
  const total = (field: 'differences' | 'unshared'): number => figures.reduce((all, one) => all + one[field], 0);
  const examples = figures.flatMap((one) => one.examples).toSorted((a, b) => a.at.localeCompare(b.at));
  return {
    stable,
    canary,
    differences: total('differences'),
    unshared: total('unshared'),
    examples: examples.slice(-5),
  };
}

function shadow(facts: CanaryFacts): CanaryStep {
  const { status } = facts.canary;
  const fields = { ...figuresOf(facts), phase: 'Running' } as const;
  const { canary, differences = 0 } = fields;
  const decisions = plural(canary?.passes ?? 0, 'decision');
  const next = `It runs until "spirula canary abort ${facts.canary.spec.service}". A shadow is never promoted.`;
  const reconcileStatus: ReconcileStatus =
    differences > 0
      ? {
          state: 'Stalled',
          reason: 'Differs',
          message: `It differs from stable in ${differences} of ${decisions}.`,
          next,
        }
      : canary?.passes
        ? reconciling('Agrees', `It agrees with stable in ${decisions}.`, next)
        : reconciling('NoTraffic', 'Stable has decided nothing yet, so there is nothing to compare.', next);
  const event =
    differences > 0 && !status.differences ? 'Differs' : status.phase === 'Running' ? undefined : 'Shadowing';
  return { kind: 'record', reconcileStatus, fields, event };
}

function nextStep(facts: CanaryFacts): CanaryStep {
  const { spec, status } = facts.canary;
  const since = new Date(facts.now).toISOString();
  const percent = spec.steps.find((one) => one > (status.weight ?? 0));
  if (percent === undefined || (spec.promote && status.phase === 'Running')) {
    const weights = [...(status.weights ?? []), ...(status.weight === 100 ? [] : [{ percent: 100, since }])];
    return {
      kind: 'record',
      event: 'Promoting',
      reconcileStatus: awaitingValues(facts.canary),
      fields: { ...figuresOf(facts), phase: 'Promoting', since, weight: 100, weights },
    };
  }
  const reconcileStatus = reconciling('Measuring', `It has ${percent}% of the keys.`, 'It is compared with stable.');
  const weights = [...(status.weights ?? []), { percent, since }];
  return {
    kind: 'record',
    event: 'Weighted',
    reconcileStatus,
    fields: { ...figuresOf(facts), phase: 'Running', since, weight: percent, weights },
  };
}

function run(facts: CanaryFacts): CanaryStep {
  const { now, canary, figures } = facts;
  const { spec, status } = canary;
  const { minPasses, stepSeconds } = spec.limits;
  const passes = evidenceIn(status.weights?.length ?? 0, spec, figures);
  const timeIsUp = now - Date.parse(status.since ?? '') >= stepSeconds * 1000;
  if (spec.promote || (timeIsUp && passes >= minPasses)) return nextStep(facts);
  const message = `It has ${status.weight}% of the keys, and has done ${passes} of the ${minPasses} passes that this step needs.`;
  const reconcileStatus = timeIsUp
    ? reconciling(
        'NoTraffic',
        message,
        `No traffic is no evidence. Wait for work, or run "spirula canary promote ${spec.service}".`,
      )
    : reconciling('Measuring', message, `The step lasts at least ${stepSeconds} s.`);
  return { kind: 'record', reconcileStatus, fields: figuresOf(facts) };
}

/**
 * Leaves all the work with the canary until stable runs its image. Spirula does not change stable itself, because the next
 * sync or Helm upgrade would take that back.
 */
function promote(facts: CanaryFacts): CanaryStep {
  const { now, canary, stable } = facts;
  const { image, service } = canary.spec;
  const isRolling = stable?.image === image;
  if (isRolling && stable.settled)
    return end('Promoted', { reason: 'Promoted', message: `Stable runs ${image}.` }, now);
  const failure = refusalOf(facts);
  if (failure) return end('RolledBack', failure, now);
  const reconcileStatus = !isRolling
    ? awaitingValues(canary)
    : stable.trouble
      ? stalled(
          'PromotionFailed',
          `Stable cannot roll to ${image}: ${stable.trouble}.`,
          `Mend that, or restore services.${service}.image and run "spirula canary abort ${service}".`,
        )
      : reconciling(
          'Promoting',
          `Stable is rolling to ${image}.`,
          'The canary is removed once all its pods are ready.',
        );
  return { kind: 'record', reconcileStatus, fields: figuresOf(facts) };
}

const awaitingValues = ({ spec: { service, image } }: ServiceCanary): ReconcileStatus =>
  stalled(
    'AwaitingValues',
    'It has passed, and does all the work until stable has its image.',
    `Set services.${service}.image to ${image} in your Helm values, and upgrade or sync.`,
  );
