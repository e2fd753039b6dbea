import { annotations, describeField } from '@spirula/api';
import { dig } from '@spirula/storage-spec';
import { describe, expect, test } from 'vitest';
import { Pod } from '../src/kinds.ts';
import { decide } from '../src/placement/decide.ts';
import type { Facts } from '../src/placement/facts.ts';
import { node, role } from './helpers.ts';
import {
  applied,
  csv,
  kubeadm,
  object,
  ofCsv,
  patched,
  plan,
  planned,
  podOf,
  sending,
  start,
  workload,
  type World,
  written,
} from './world.ts';

// The nine faults of the shell script that "spirula reschedule cnv" replaces.

const web: World = { spec: sending('web'), objects: [workload('web')] };
const critical = { key: 'CriticalAddonsOnly', operator: 'Exists' };
const ownersIn = (world: World): string[] => plan(world).changes.map(({ field }) => describeField(field));
const refusalIn = (world: World): string | undefined =>
  plan(world).workloads.find(({ result }) => result === 'Refused')?.message;

function reasonFor(facts: Facts): string {
  const step = decide(facts);
  return step.kind === 'record' ? step.reconcileStatus.reason : step.kind;
}

test("1. a wait ends at the deadline, with the scheduler's reason", () => {
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no free port' }];
  const pending = Pod.schema.parse({ ...podOf('web', undefined), status: { phase: 'Pending', conditions } });
  const facts = applied({ ...web, pods: [podOf('web', 'w1'), pending] });
  expect(reasonFor({ ...facts, now: start + 599_000 })).toBe('PodsMoving');
  expect(decide({ ...facts, now: start + 601_000 })).toMatchObject({
    fields: {
      phase: 'RollingBack',
      failure: { reason: 'DeadlineExceeded', message: expect.stringContaining('no free port') as unknown },
    },
  });
});

describe("2. success is Ready pods on nodes with the label, whatever the nodes' names", () => {
  const nodes = [node('worker-0', { labels: { [role('master')]: '' } }), node('master-0')];
  test.each([
    ['Ready on a labelled node', [podOf('web', 'worker-0')], 'Placed'],
    ['Ready on another', [podOf('web', 'master-0')], 'PodsMoving'],
    ['there but not Ready', [podOf('web', 'worker-0', false)], 'PodsMoving'],
    ['only Pending', [podOf('web', undefined, false)], 'PodsMoving'],
    ['no pod at all', [], 'PodsMoving'],
    ["only a namesake's pod", [podOf('web-cache', 'worker-0')], 'PodsMoving'],
  ])('%s', (_, pods, reason) => expect(reasonFor(applied({ ...web, nodes, pods }))).toBe(reason));
});

describe('3. an operator that must be stopped', () => {
  const mark = { annotations: { [annotations.stopped]: JSON.stringify({ by: 'test', replicas: 2 }) } };
  const stopped = workload('vm-import-operator', { spec: { replicas: 0 }, metadata: mark });
  const beside = (operator = stopped): World => ({
    spec: sending('vm-import-controller'),
    objects: [workload('vm-import-controller'), operator],
  });
  const lingering = { ...beside(), pods: [podOf('vm-import-operator', 'w1')] };

  test('is stopped, and its pod awaited, before the patch', () => {
    const worlds = [beside(workload('vm-import-operator')), lingering, beside()];
    expect(worlds.map((world) => reasonFor(planned(world)))).toEqual(['stop', 'OperatorRunning', 'write']);
  });
  test('is started again after the patch', () => expect(reasonFor(applied(beside()))).toBe('start'));
  test.each(['RollingBack', 'RolledBack', 'Restoring', 'Checking'] as const)('and first of all in %s', (phase) => {
    const facts = planned(lingering);
    facts.placement.status.phase = phase;
    expect(reasonFor(facts)).toBe('start');
  });
});

test('4. tolerations, selectors and affinities are kept', () => {
  const zone = { key: 'kubernetes.io/os', operator: 'In', values: ['linux'] };
  const podAntiAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1 }] };
  const required = (...nodeSelectorTerms: object[]): object => ({
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  });
  const nodeSelector = { 'kubernetes.io/os': 'linux' };
  const affinity = { podAntiAffinity, nodeAffinity: required({ matchExpressions: [zone] }) };
  const objects = [workload('web', { pod: { tolerations: [critical], nodeSelector, affinity } })];
  const keys = [role('control-plane'), role('master')];
  expect(dig(applied({ ...web, objects }).objects.get('uid-web'), 'spec', 'template', 'spec')).toEqual({
    nodeSelector,
    tolerations: [critical, ...keys.map((key) => ({ key, operator: 'Exists', effect: 'NoSchedule' }))],
    affinity: {
      podAntiAffinity,
      nodeAffinity: required(...keys.map((key) => ({ matchExpressions: [zone, { key, operator: 'Exists' }] }))),
    },
  });
});

test('5. virt-handler gets one write, in its own namespace', () => {
  const tolerations = [{ key: 'worker', value: 'load-balancer' }];
  const step = decide(
    planned({
      spec: { rules: [{ workloads: [{ names: ['virt-handler'] }], to: { role: 'worker', tolerations } }] },
      objects: [workload('virt-handler', { kind: 'DaemonSet' })],
    }),
  );
  expect(step).toMatchObject({
    writes: [{ field: { namespace: 'ns' }, value: { tolerations, nodeAffinity: expect.anything() as unknown } }],
  });
});

describe("6. a CSV's entry", () => {
  const installed = csv('v1', 'cdi-operator-webhook', 'cdi-operator');
  const among = (...csvs: World['objects']): World => ({
    spec: sending('cdi-operator'),
    objects: [workload('cdi-operator', ofCsv('v1')), ...csvs],
  });

  test('is found by its whole name, and the patch fails if it has moved', () => {
    const patch = JSON.parse(plan(among(installed)).changes[0]?.patch ?? '') as object[];
    const entries = dig(patched(installed, patch), 'spec', 'install', 'spec', 'deployments') as object[];
    expect(entries.map((entry) => JSON.stringify(entry).includes('nodeAffinity'))).toEqual([false, true]);
    expect(() => patched(csv('v1', 'cdi-operator', 'cdi-operator-webhook'), patch)).toThrow(/Test failed/);
  });
  test('must exist', () =>
    expect(refusalIn(among(csv('v1', 'cdi-operator-webhook')))).toContain('has an entry cdi-operator'));
  test('must not be in two CSVs', () =>
    expect(refusalIn(among(installed, csv('v2', 'cdi-operator')))).toContain('Let the upgrade finish'));
});

describe('7. the topmost owner is patched', () => {
  const kubeVirt = object('kubevirt.io/v1', 'KubeVirt', 'kv', { spec: {} });
  const hco = (version: string): World['objects'][number] =>
    object(`hco.kubevirt.io/${version}`, 'HyperConverged', 'hco', { spec: {} });
  test.each([
    ['HyperConverged/hco spec.deployment.nodePlacements.infra', [kubeVirt, hco('v1')]],
    ['HyperConverged/hco spec.infra.nodePlacement', [kubeVirt, hco('v1beta1')]],
    ['KubeVirt/kv spec.infra.nodePlacement', [kubeVirt]],
    ['Deployment/virt-api spec.template.spec', []],
  ])('%s', (owner, owners) =>
    expect(ownersIn({ spec: sending('virt-api'), objects: [workload('virt-api'), ...owners] })).toEqual([owner]),
  );

  test('the Subscription, which outlasts an upgrade, unless it would move others', () => {
    const rest = { spec: {}, status: { installedCSV: 'v1' } };
    const objects = [
      object('operators.coreos.com/v1alpha1', 'Subscription', 'sub', rest),
      csv('v1', 'a', 'b'),
      ...['a', 'b'].map((name) => workload(name, ofCsv('v1'))),
    ];
    expect(ownersIn({ spec: sending('a', 'b'), objects })).toEqual(['Subscription/sub spec.config']);
    expect(plan({ spec: sending('a'), objects }).workloads).toMatchObject([
      { owner: 'ClusterServiceVersion/v1 entry a', note: expect.stringContaining('until v1 is upgraded') as unknown },
    ]);
  });
});

describe('8. it checks first, and keeps a record', () => {
  const labels = { [role('control-plane')]: '' };
  const asking = (memory: string): World['objects'] => [
    workload('web', { pod: { containers: [{ resources: { requests: { memory } } }] } }),
  ];
  test.each<[string, Partial<World>]>([
    ['There is no control-plane node', { nodes: [node('w1')] }],
    ['No control-plane node is ready', { nodes: [node('cp', { labels, ready: 'Unknown' })] }],
    ['ready and uncordoned', { nodes: [node('cp', { labels, unschedulable: true })] }],
    ['the taint gpu', { nodes: [node('cp', { labels, taints: [{ key: 'gpu', effect: 'NoSchedule' }] })] }],
    ['not enough memory', { objects: asking('5Gi') }],
  ])('%s', (message, change) => {
    expect(refusalIn({ ...web, ...change })).toContain(message);
    expect(planned({ ...web, ...change }).placement.status.changes).toBeUndefined();
  });

  test('a dry run records no change', () => {
    const { status } = planned({ ...web, spec: { ...web.spec, dryRun: true } }).placement;
    expect([status.preview?.length, status.changes]).toEqual([1, undefined]);
  });

  test('a deletion puts back the very object that was there', () => {
    const facts = applied(web);
    facts.placement.metadata.deletionTimestamp = 'now';
    facts.placement.status.phase = 'Restoring';
    const step = decide(facts);
    const moved = { ...web, objects: [...facts.objects.values()] };
    expect(moved.objects).not.toEqual(web.objects);
    expect(written(moved, step.kind === 'write' ? step.writes : []).objects).toEqual(web.objects);
  });
});

test.each(['ssp-operator', 'kubevirt-ssp-operator'])('9. %s is known, and what is absent is skipped', (operator) => {
  const workloads = ['virt-template-validator', 'vm-import-controller'].map((name) => ({
    names: [name],
    optional: true,
  }));
  const made = plan({
    spec: { rules: [{ workloads, to: { role: 'control-plane' } }] },
    objects: [workload('virt-template-validator'), workload(operator)],
    nodes: kubeadm,
  });
  expect(made).toMatchObject({ changes: [{ operator }], workloads: [{ result: 'Pending' }, { result: 'Absent' }] });
});
