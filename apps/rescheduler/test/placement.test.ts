import type { Destination } from '@spirula/api';
import { untolerated } from '@spirula/disks';
import { describe, expect, test } from 'vitest';
import type { Node } from '../src/kinds.ts';
import { decide } from '../src/placement/decide.ts';
import { targetOf } from '../src/placement/destination.ts';
import { reverted } from '../src/placement/steering.ts';
import { isAmong } from '../src/placement/workloads.ts';
import { node, pod, role } from './helpers.ts';
import { applied, kubeadm, object, plan, planned, podOf, sending, workload, type World } from './world.ts';

describe('roles', () => {
  const both = { [role('master')]: '', [role('control-plane')]: '' };
  const openShift = [
    node('cp', { labels: both, taints: [{ key: role('master'), effect: 'NoSchedule' }] }),
    node('w1', { labels: { [role('worker')]: '' } }),
    node('infra', { labels: { [role('infra')]: '' } }),
  ];
  const k3s = [
    node('cp', {
      labels: { [role('control-plane')]: 'true' },
      taints: [{ key: 'CriticalAddonsOnly', value: 'true', effect: 'NoExecute' }],
    }),
    node('w1'),
  ];
  function reached(to: Destination, nodes: Node[]): string[] {
    const target = targetOf(to, nodes);
    return nodes
      .filter((one) => isAmong(target.terms, one) && !untolerated(target, one.spec.taints))
      .map(({ metadata }) => metadata.name);
  }

  test.each(Object.entries({ kubeadm, openShift, k3s }))('on %s', (_, nodes) => {
    expect([reached({ role: 'control-plane' }, nodes), reached({ role: 'worker' }, nodes)]).toEqual([['cp'], ['w1']]);
  });
  test('by another label', () =>
    expect(reached({ role: 'control-plane', roleLabel: role('infra') }, openShift)).toEqual(['infra']));
});

test('a running VM keeps its virt-handler', () => {
  const resultWith = (nodeName: string): unknown =>
    plan({
      spec: { rules: [{ workloads: [{ names: ['virt-handler'] }], to: { role: 'worker' } }] },
      objects: [workload('virt-handler', { kind: 'DaemonSet' })],
      pods: [pod('vm', { nodeName }, { labels: { 'kubevirt.io': 'virt-launcher' } })],
    }).workloads[0]?.result;
  expect(['cp', 'w1'].map(resultWith)).toEqual(['Refused', 'Pending']);
});

test('one field cannot send two workloads to different nodes', () => {
  const { workloads } = plan({
    spec: {
      rules: [...sending('virt-api').rules, { workloads: [{ names: ['virt-controller'] }], to: { role: 'worker' } }],
    },
    objects: [workload('virt-api'), workload('virt-controller'), object('kubevirt.io/v1', 'KubeVirt', 'kv')],
  });
  expect(workloads.map(({ result }) => result)).toEqual(['Refused', 'Refused']);
});

test.each([
  ['Flux', { labels: { 'helm.toolkit.fluxcd.io/name': 'web' } }],
  ['Argo CD', { annotations: { 'argocd.argoproj.io/tracking-id': 'web' } }],
])('what %s owns is not written', (gitOps, metadata) => {
  const facts = planned({ spec: sending('web'), objects: [workload('web', { metadata })] });
  expect(facts.placement.status.changes).toMatchObject([{ gitOps }]);
  expect(decide(facts)).toMatchObject({ kind: 'record', reconcileStatus: { reason: 'PatchInGit' } });
});

describe("others' writes", () => {
  const web: World = { spec: sending('web'), objects: [workload('web')], pods: [podOf('web', 'cp')] };

  test('one between the check and the patch ends the move', () => {
    const changed = workload('web', { pod: { tolerations: [{ key: 'new' }] } });
    const facts = { ...planned(web), objects: new Map([['uid-web', changed]]) };
    expect(decide(facts)).toMatchObject({ fields: { failure: { reason: 'ChangedMeanwhile' } } });
  });

  test('a later revert is named, and not written over', () => {
    const fieldsV1 = { 'f:spec': { 'f:template': { 'f:spec': { 'f:tolerations': {} } } } };
    const managedFields = [
      { manager: 'helm', time: '2026-01-02T00:00:00Z', fieldsV1 },
      { manager: 'annotator', time: '2026-01-03T00:00:00Z', fieldsV1: { 'f:metadata': {} } },
    ];
    const facts = applied(web, () => [workload('web', { metadata: { managedFields } })]);
    facts.placement.status.phase = 'Placed';
    expect(decide(facts)).toMatchObject({
      reconcileStatus: { reason: 'Reverted', message: expect.stringContaining('changed by helm') as unknown },
    });
  });

  test('an undo keeps a toleration that was added since', () => {
    const [own, added, later] = [{ key: 'own' }, { key: 'added' }, { key: 'later' }];
    const change = { from: { tolerations: [own] }, after: { tolerations: [own, added] } };
    expect(reverted({ tolerations: [own, added, later] }, change, change.from)).toEqual({ tolerations: [own, later] });
  });
});
