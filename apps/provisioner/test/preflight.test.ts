import { reconciling, stalled } from '@spirula/api';
import { metadata, now } from '@spirula/api/fixtures';
import type { Host } from '@spirula/disks';
import { Pod } from '@spirula/kube';
import { describe, expect, test } from 'vitest';
import type { Trial } from '../src/manifests/agent-jobs.ts';
import { PodShape, ResourceQuota } from '../src/preflight/kinds.ts';
import type { Verdict } from '../src/preflight/preflight.ts';
import { exceededQuota, usageOf } from '../src/preflight/quota.ts';
import { amountsOf, totalOf } from '../src/preflight/resources.ts';
import { misfitOf } from '../src/preflight/schedule.ts';
import { Setbacks } from '../src/preflight/setbacks.ts';
import { judgeTrial, needsTrial, type TrialWait } from '../src/preflight/trial.ts';
import { startableWave } from '../src/waves.ts';
import { job } from './helpers.ts';
import { schedulingCases } from './scheduling-cases.ts';

const cpu = (amount: string): object => ({ resources: { requests: { cpu: amount } } });
const pod = (spec: object = {}, status: object = {}): PodShape =>
  PodShape.parse({
    metadata: { name: 'p', namespace: 'ns' },
    spec: { containers: [{ image: 'ceph' }], ...spec },
    status,
  });

describe('the scheduler', () => {
  test.each(schedulingCases)('$name', ({ arriving, present = [], node = {}, cause }) => {
    const host = (name: string, zone: string): Host => ({
      name,
      labels: { 'kubernetes.io/hostname': name, zone },
      ready: true,
      cordoned: false,
      taints: [],
    });
    const hosts = [{ ...host('n1', 'a'), ...node }, host('n2', 'a'), host('n3', 'b')] as const;
    const shape = ({ labels, spec }: { labels?: object; spec: object }): PodShape =>
      PodShape.parse({ metadata: { name: 'p', namespace: 'ns', labels }, spec: { containers: [{}], ...spec } });
    const state = {
      host: hosts[0],
      allocatable: amountsOf({ cpu: '4', memory: '8Gi', pods: '3' }),
      pods: present.filter(({ on }) => on === 'n1').map(shape),
    };
    const topology = {
      hosts: new Map(hosts.map((one) => [one.name, one])),
      namespaces: new Map(),
      pods: present.map(({ on, labels = {} }) => ({ namespace: 'ns', labels, node: on })),
    };
    expect(misfitOf(arriving.map(shape), state, topology)?.cause ?? 'they fit').toContain(cause ?? 'they fit');
  });

  test('a pod counts with its overhead, its own requests, or what it has until it has shrunk', () => {
    expect(totalOf(pod({ containers: [cpu('1.1')], overhead: { cpu: '250m' } }), 'requests')).toEqual({ cpu: 1350 });
    expect(totalOf(pod({ containers: [cpu('1')], ...cpu('3') }), 'requests')).toEqual({ cpu: 3000 });
    const containerStatuses = [{ allocatedResources: { cpu: '2' } }];
    expect(totalOf(pod({ containers: [cpu('1')] }, { containerStatuses }), 'requests')).toEqual({ cpu: 2000 });
  });
});

describe('a quota', () => {
  const exceeded = (amounts: string[], spec: object = {}): string | undefined => {
    const status = { hard: { 'requests.cpu': '4', pods: '2' }, used: { 'requests.cpu': '3', pods: '2' } };
    const arriving = amounts.map((amount) => pod({ containers: [cpu(amount)] }));
    return exceededQuota(
      [ResourceQuota.schema.parse({ metadata: metadata('q'), spec, status })],
      arriving.map((one) => ({ pod: one, usage: usageOf(one) })),
      amounts.map(() => pod({ containers: [cpu('1500m')] })),
    );
  };

  test('gets back what the old pods had', () => expect(exceeded(['2', '2'])).toBeUndefined());
  test('is charged for the whole wave', () => {
    expect(exceeded(['2500m'])).toBeUndefined();
    expect(exceeded(['2500m', '2500m'])).toBe('requests.cpu would reach 5000m, and the ResourceQuota q allows 4000m');
  });
  test.each([
    ['In', false],
    ['NotIn', true],
  ])('for priority classes %s another applies: %s', (operator, applies) => {
    const matchExpressions = [{ scopeName: 'PriorityClass', operator, values: ['high'] }];
    expect(exceeded(['9'], { scopeSelector: { matchExpressions } }) !== undefined).toBe(applies);
  });
});

describe('the Job that tries a node', () => {
  test.each<[object, boolean]>([
    [{ containers: [{ image: 'ceph', ...cpu('1') }] }, false],
    [{ containers: [{ image: 'other' }] }, true],
    [{ initContainers: [{ image: 'agent' }] }, true],
    [{ containers: [{ image: 'ceph', imagePullPolicy: 'Always' }] }, true],
    [{ schedulerName: 'other' }, true],
    [{ hostNetwork: true }, true],
  ])('is needed for %j: %s', (spec, needed) => expect(needsTrial(pod(spec), pod())).toBe(needed));

  const trial: Trial = {
    purpose: '',
    node: 'n1',
    image: 'ceph',
    schedulerName: 's',
    hostNetwork: false,
    onClaims: false,
    resources: {},
  };
  const inState = (state: object): object => ({ containerStatuses: [{ state, lastState: {} }] });
  test.each<[string, string | undefined, object, number, [string?, boolean?]]>([
    ['has succeeded', 'n1', inState({ terminated: { exitCode: 0 } }), 1, []],
    ['has just begun', undefined, {}, 1, ['CheckingNode', true]],
    ['pulls for long', 'n1', {}, 90, ['CheckingNode', false]],
    ['is taken by no scheduler', undefined, {}, 40, ['NodeCheckFailed']],
    ['cannot pull', 'n1', inState({ waiting: { reason: 'ErrImagePull' } }), 1, ['NodeCheckFailed']],
    ['was killed', 'n1', inState({ terminated: { exitCode: 137 } }), 1, ['NodeCheckFailed']],
    ['finds a tool missing', 'n1', inState({ terminated: { exitCode: 1 } }), 1, ['ImageUnusable']],
  ])('%s', (_, nodeName, status, seconds, [reason, brief]) => {
    const wait = judgeTrial(trial, 'j', {
      job: { ...job, metadata: { ...job.metadata, creationTimestamp: now.toISOString() } },
      pods: [Pod.schema.parse({ metadata: metadata('p'), spec: { nodeName }, status })],
      now: now.getTime() + seconds * 1000,
    });
    expect([wait?.reconcileStatus.reason, wait?.brief]).toEqual([reason, brief]);
  });
});

describe('the choice of a wave', () => {
  const refused: TrialWait = { reconcileStatus: stalled('Unschedulable', '', '') };
  const pulling: TrialWait = { reconcileStatus: reconciling('CheckingNode', '', ''), brief: true };

  /** Each failure domain has two OSDs. Returns a pass, which gives its wave or its reason, and the checks so far. */
  function cluster(
    domains: number,
    waitOf: (id: number) => TrialWait | undefined,
    usedJobs = false,
  ): [() => Promise<unknown>, number[][]] {
    const osds = Array.from({ length: domains * 2 }, (_, id) => ({ id, uuid: String(id) }));
    const checked: number[][] = [];
    const check = {
      setbacks: new Setbacks(),
      async of(ids: number[]): Promise<Verdict> {
        checked.push(ids);
        const waits: Verdict['waits'] = new Map();
        for (const id of ids) {
          const wait = waitOf(id);
          if (wait) waits.set(id, wait);
        }
        return { waits, usedJobs };
      },
    };
    const pass = async (): Promise<unknown> => {
      const wave = await startableWave(
        osds,
        (id) => id >> 1,
        async ([first = []]) => first,
        check,
      );
      return Array.isArray(wave) ? wave.map(({ id }) => id) : wave.reason;
    };
    return [pass, checked];
  }

  test('a healthy cluster has only that wave checked, and the next too if images are pulled', async () => {
    for (const usedJobs of [false, true]) {
      const [pass, checked] = cluster(1000, () => undefined, usedJobs);
      expect(await pass()).toEqual([0, 1]);
      expect(checked.flat()).toEqual(usedJobs ? [0, 1, 2, 3] : [0, 1]);
    }
  });

  test('a refused OSD is left out, and one that is being tried is waited for by its domain alone', async () => {
    expect(await cluster(3, (id) => (id === 0 ? refused : undefined))[0]()).toEqual([1]);
    expect(await cluster(3, (id) => (id === 0 ? pulling : undefined))[0]()).toEqual([2, 3]);
  });

  test('a few nodes pull at once', async () => {
    const [pass, checked] = cluster(1000, () => pulling);
    expect([await pass(), await pass()]).toEqual(['CheckingNode', 'CheckingNode']);
    expect(new Set(checked.flat()).size).toBe(8);
  });

  test('the one good node behind many bad ones gets its turn, and each is checked once until then', async () => {
    const [pass, checked] = cluster(10, (id) => (id < 18 ? refused : undefined));
    expect([await pass(), await pass(), await pass()]).toEqual(['CheckingNode', 'CheckingNode', [18, 19]]);
    expect(checked).toHaveLength(10);
  });
});
