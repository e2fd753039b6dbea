import { type ServiceCanary, ServiceCanarySpec, type ServiceCanaryStatus } from '@spirula/api';
import { metadata, now } from '@spirula/api/fixtures';
import type { Figures, Tally } from '@spirula/bus';
import { Pod } from '@spirula/kube';
import { expect, test } from 'vitest';
import { type CanaryFacts, decideCanary } from '../src/decide.ts';
import { ServiceDeployment, trialOf } from '../src/workloads.ts';

const ago = (seconds: number): string => new Date(now.getTime() - seconds * 1000).toISOString();
const pod = (status: object): Pod => Pod.schema.parse({ metadata: metadata('pod'), spec: {}, status });
const ready = { conditions: [{ type: 'Ready', status: 'True' }] };
const container = (fields: object): object => ({ containerStatuses: [{ state: {}, lastState: {}, ...fields }] });

function figures(track: string, tally: Partial<Tally>, differences = 0): Figures {
  const tallies = [{ step: 1, kind: 'operation', passes: 20, errors: 0, ms: 200, ...tally }];
  return { track, tallies, differences, unshared: 0, examples: [] };
}

interface Change extends Partial<CanaryFacts> {
  spec?: Partial<ServiceCanarySpec>;
  status?: ServiceCanaryStatus;
}

/** By default, a canary of the remover that has had 10% of the keys for ten seconds. */
function factsFor({ spec, status, ...facts }: Change): CanaryFacts {
  const weights = [{ percent: 10, since: ago(10) }];
  const canary: ServiceCanary = {
    metadata: metadata('remover'),
    spec: ServiceCanarySpec.parse({ service: 'remover', image: 'new', ...spec }),
    status: { phase: 'Running', since: ago(10), weight: 10, weights, previousImage: 'old', ...status },
  };
  const around = { stable: { image: 'old', settled: true }, trial: { foreign: false }, pods: [pod(ready)] };
  return { now: now.getTime(), canary, figures: [], backlog: 0, ...around, ...facts };
}

function stepFor(change: Change): string {
  const step = decideCanary(factsFor(change));
  if (step.kind !== 'record') return Object.values(step).join(' ');
  const { phase, weight } = step.fields ?? {};
  return [phase, weight || undefined, step.reconcileStatus.reason].filter(Boolean).join(' ');
}

const starting = { phase: 'Starting', weight: 0, weights: undefined } as const;
const late = { since: ago(121) };
const promoting = { phase: 'Promoting' } as const;
const good = [figures('canary', {}), figures('stable', {})];
const against = (own: Partial<Tally>, stable: Partial<Tally> = {}): Change => ({
  figures: [figures('canary', own), figures('stable', stable)],
});
const unschedulable = pod({ conditions: [{ type: 'PodScheduled', status: 'False' }] });

test.each<[string, Change, string]>([
  ['is admitted', { status: { phase: undefined } }, 'Starting Starting'],
  ['has no stable', { status: { phase: undefined }, stable: undefined }, 'Refused NoStable'],
  [
    'shadows the watcher',
    { status: { phase: undefined }, spec: { service: 'watcher', shadow: true } },
    'Refused NoDecisions',
  ],
  ['has no Deployment yet', { status: starting, trial: undefined, pods: [] }, 'deploy'],
  ["finds an earlier one's", { status: starting, trial: { foreign: true, trouble: 'old' }, pods: [] }, 'undeploy'],
  ['is not ready', { status: starting, pods: [pod({})] }, 'Starting'],
  ['waits for a node', { status: starting, pods: [unschedulable] }, 'Starting'],
  ['never gets one', { status: { ...starting, ...late }, pods: [unschedulable] }, 'RolledBack NeverStarted'],
  [
    'cannot be pulled',
    { status: starting, pods: [pod(container({ state: { waiting: { reason: 'ErrImagePull' } } }))] },
    'RolledBack NeverStarted',
  ],
  ['becomes ready', { status: starting }, 'Running 10 Measuring'],
  ['has done well, but not for long', { figures: good }, 'Measuring'],
  ['has done well for a whole step', { figures: good, status: late }, 'Running 50 Measuring'],
  ['has had no work', { status: late }, 'NoTraffic'],
  ['has had only idle passes', { status: late, ...against({ kind: 'cluster' }) }, 'NoTraffic'],
  ['had its work in an earlier step', { status: late, ...against({ step: 0 }) }, 'NoTraffic'],
  ['has passed the last step', { figures: good, status: { ...late, weight: 100 } }, 'Promoting 100 AwaitingValues'],
  ['is promoted by hand', { spec: { promote: true } }, 'Promoting 100 AwaitingValues'],
  ['is promoted by hand, but fails', { spec: { promote: true }, ...against({ errors: 9 }) }, 'RolledBack Errors'],
  ['fails twice', against({ errors: 2 }), 'Measuring'],
  ['fails three times', against({ errors: 3 }), 'RolledBack Errors'],
  ['fails as stable does', against({ errors: 10 }, { errors: 10 }), 'Measuring'],
  ['is slow', against({ ms: 20_000 }), 'RolledBack Latency'],
  ['is slower by too little to notice', against({ ms: 2000 }), 'Measuring'],
  ['was restarted', { pods: [pod({ ...ready, ...container({ restartCount: 1 }) })] }, 'RolledBack Crashed'],
  ['has lost its pod', { pods: [] }, 'RolledBack Absent'],
  ['takes no hints', { backlog: 1, status: { unserved: { since: ago(21), passes: 0 } } }, 'RolledBack Absent'],
  [
    'is behind, but working',
    { backlog: 1, figures: good, status: { unserved: { since: ago(21), passes: 5 } } },
    'Measuring',
  ],
  ['is aborted', { spec: { abort: true } }, 'RolledBack Aborted'],
  ['is overtaken by an upgrade', { stable: { image: 'third', settled: true } }, 'RolledBack StableChanged'],
  ['has passed, and leaves stable to Helm', { status: { ...promoting, since: ago(86_400) } }, 'AwaitingValues'],
  ['has passed, and then fails', { status: promoting, ...against({ errors: 9 }) }, 'RolledBack Errors'],
  ['has passed, and is aborted', { status: promoting, spec: { abort: true } }, 'RolledBack Aborted'],
  [
    'has passed, and is overtaken',
    { status: promoting, stable: { image: 'third', settled: true } },
    'RolledBack StableChanged',
  ],
  ['waits for stable to roll', { status: promoting, stable: { image: 'new', settled: false } }, 'Promoting'],
  ['sees stable rolled', { status: promoting, stable: { image: 'new', settled: true } }, 'Promoted Promoted'],
  [
    'sees stable fail to roll',
    { status: promoting, stable: { image: 'new', settled: false, trouble: 'it crashes' } },
    'PromotionFailed',
  ],
  [
    'loses its pod while stable rolls',
    { status: promoting, stable: { image: 'new', settled: false }, pods: [] },
    'RolledBack Absent',
  ],
  ['has ended', { status: { phase: 'RolledBack' } }, 'undeploy'],
  ['is cleared away', { status: { phase: 'Promoted' }, trial: undefined }, 'done'],
  ['is a shadow with nothing to compare', { spec: { shadow: true } }, 'Running NoTraffic'],
  [
    'is a shadow that agrees, and is told to promote',
    { spec: { shadow: true, promote: true }, status: late, figures: [figures('shadow', {})] },
    'Running Agrees',
  ],
  ['is a shadow that differs', { spec: { shadow: true }, figures: [figures('shadow', {}, 1)] }, 'Running Differs'],
])('a canary that %s', (_, change, step) => {
  expect(stepFor(change)).toBe(step);
});

test("a shadow's pod has neither stable's account nor its NATS password", () => {
  const env = [
    { name: 'SPIRULA_NATS_USER', value: 'remover' },
    { name: 'SPIRULA_NATS_PASSWORD', valueFrom: { secretKeyRef: { name: 'users', key: 'remover' } } },
  ];
  const labels = { 'spirula.dev/track': 'stable' };
  const spec = { serviceAccountName: 'spirula-remover', containers: [{ image: 'old', env }] };
  const stable = ServiceDeployment.schema.parse({
    metadata: metadata('spirula-remover'),
    spec: { replicas: 3, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    status: {},
  });
  const podOf = (shadow: boolean): string =>
    JSON.stringify(
      ServiceDeployment.schema.parse({ ...stable, spec: trialOf(factsFor({ spec: { shadow } }).canary, stable).spec })
        .spec.template,
    );
  expect(podOf(false)).toContain('"serviceAccountName":"spirula-remover"');
  expect(podOf(true)).toContain('"automountServiceAccountToken":false');
  expect(podOf(true)).not.toMatch(/"(spirula-)?remover"}|serviceAccountName|stable/);
});
