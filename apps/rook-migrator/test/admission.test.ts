import { operationFinalizer, reconciling, stalled } from '@spirula/api';
import { operation, record } from '@spirula/api/fixtures';
import { cephOsd, mapOf } from '@spirula/osd-workloads/fixtures';
import { besideRook, rookOsd } from '@spirula/osd-workloads/rook-fixtures';
import { expect, test } from 'vitest';
import { decideAdmission } from '../src/admission/decide.ts';
import type { AdmissionFacts, Target } from '../src/admission/facts.ts';

const fresh = operation({}, { action: 'Adopt', target: { node: 'n1' } });
const adoption = { ...fresh, metadata: { ...fresh.metadata, finalizers: [operationFinalizer] } };
const target: Target = {
  map: mapOf(cephOsd()),
  hosts: [{ name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] }],
  rooks: [rookOsd()],
  claims: [],
  claimsWithKeys: [],
  deployments: [],
  operations: [],
};
const { uuid, mode, encrypted, disk } = record();
const activity = { pgStates: ['active+clean'] };
const facts: AdmissionFacts = {
  operation: adoption,
  scope: besideRook({}),
  target,
  startWaits: new Map(),
  found: [{ uuid, mode, encrypted, disk }],
  activity,
};
const waitsFor = (reason: string): AdmissionFacts['startWaits'] =>
  new Map([[3, { reconcileStatus: stalled(reason, '', '') }]]);

test.each<[string, Partial<AdmissionFacts>, string]>([
  ['begins when every check has passed', {}, 'Moving'],
  [
    'is cancelled without asking Ceph',
    { operation: { ...fresh, spec: { ...fresh.spec, cancel: true } }, target: undefined },
    'Cancelled',
  ],
  ['is refused without its cluster', { scope: undefined }, 'Refused UnknownCluster'],
  ['waits for Ceph', { target: stalled('CephUnreachable', '', '') }, 'wait CephUnreachable'],
  ['gets its finalizer before any Job is started', { operation: fresh, startWaits: undefined }, 'prepare'],
  [
    'is refused while Rook claims the node',
    { scope: besideRook({ storage: { useAllNodes: true } }) },
    'Refused ClaimedByRook',
  ],
  [
    'is refused if the id is now that of another OSD',
    { target: { ...target, map: mapOf(cephOsd({ uuid: 'other' })) } },
    'Refused UuidMismatch',
  ],
  ['has the new pods checked', { startWaits: undefined, found: undefined }, 'ask start'],
  ['is refused if their image lacks a tool', { startWaits: waitsFor('ImageUnusable') }, 'Refused ImageUnusable'],
  ['waits if they would not start for another reason', { startWaits: waitsFor('PodRefused') }, 'wait PodRefused'],
  ['then has the disks read', { found: undefined, activity: undefined }, 'ask disks'],
  ['is refused if no disk has the label', { found: [] }, 'Refused CannotReproduce'],
  ['waits for Rook', { activity: { ...activity, rookBusy: reconciling('RookBusy', '', '') } }, 'wait RookBusy'],
  ['waits for an OSD that is down', { target: { ...target, map: mapOf(cephOsd({ up: false })) } }, 'wait OsdDown'],
  ['waits for clean PGs', { activity: { pgStates: ['active+degraded'] } }, 'wait NotClean'],
])('an adoption %s', (_, change, expected) => {
  const step = decideAdmission({ ...facts, ...change });
  const words =
    step.kind === 'enter'
      ? [step.phase, step.reason]
      : [step.kind, step.kind === 'wait' ? step.reconcileStatus.reason : step.kind === 'ask' && step.for];
  expect(words.filter(Boolean).join(' ')).toBe(expected);
});
