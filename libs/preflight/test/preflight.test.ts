import { metadata, now } from '@spirula/api/fixtures';
import type { Host } from '@spirula/disks';
import { Pod } from '@spirula/kube';
import type { Trial } from '@spirula/osd-workloads';
import { job } from '@spirula/osd-workloads/fixtures';
import { describe, expect, test } from 'vitest';
import { PodShape, ResourceQuota } from '../src/kinds.ts';
import { exceededQuota, usageOf } from '../src/quota.ts';
import { amountsOf, totalOf } from '../src/resources.ts';
import { misfitOf } from '../src/schedule.ts';
import { judgeTrial, needsTrial } from '../src/trial.ts';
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
