import { type ReconcileStatus, statusFor } from '@spirula/api';
import { now, osdNode, record } from '@spirula/api/fixtures';
import type { PendingStretch } from '@spirula/osd-workloads';
import { scopeFor } from '@spirula/osd-workloads/fixtures';
import { expect, test } from 'vitest';
import { type ClusterFacts, decideCluster } from '../src/cluster/decide.ts';
import { summarise } from '../src/cluster/summary.ts';

const ready: ReconcileStatus = { state: 'Ready', reason: 'Settled', message: '' };
const nodeAt = (name: string, reconcileStatus: ReconcileStatus, clusterGeneration = 1): ReturnType<typeof osdNode> =>
  osdNode({ ...statusFor(reconcileStatus, {}, 1, now), clusterGeneration }, name);

test('a cluster is not Ready until every node has answered its newest spec', () => {
  expect(summarise(scopeFor(), [], [nodeAt('a', ready)], undefined).reconcileStatus.state).toBe('Ready');
  expect(summarise(scopeFor(), [], [nodeAt('a', ready, 0)], undefined).reconcileStatus.state).toBe('Reconciling');
});

test("a cluster's status names its worst node, and does not grow with their number", () => {
  const busy = Array.from({ length: 500 }, (_, index) => nodeAt(`n${index}`, { ...ready, state: 'Reconciling' }));
  const status = summarise(
    scopeFor(),
    [],
    [...busy, nodeAt('bad', { state: 'Stalled', reason: 'PrepareFailed', message: 'EIO.' })],
    undefined,
  );
  expect(status.reconcileStatus).toMatchObject({ reason: 'PrepareFailed', message: 'bad: EIO. (And 500 more.)' });
  expect(JSON.stringify(status).length).toBeLessThan(500);
});

const host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
const running = { osds: [{ ...record(), state: 'Up' as const, in: true }] };
const failed = nodeAt('n1', { state: 'Stalled', reason: 'PrepareFailed', message: 'EIO.', next: 'Wait.' });
const stretch = (change: Partial<PendingStretch>): Partial<ClusterFacts> => {
  const conditions = { hasRule: true, hasOsds: true, areOsdsUp: true, hasManagerPool: true };
  return { stretch: { arbiter: 'middle', tiebreaker: 'c', bucketType: 'zone', ...conditions, ...change } };
};
const notYet = { kind: 'apply', enterStretchMode: undefined, wait: { reason: 'StretchModePending' } };

test.each<[string, Partial<ClusterFacts>, object]>([
  ['gives a storage node an OsdNode and an agent', {}, { createNodes: ['n1'], agentNodes: ['n1'] }],
  ['removes that of a node that has left', { nodes: [osdNode({}, 'n2')] }, { removeNodes: [{ spec: { node: 'n2' } }] }],
  ['unless it has OSDs', { nodes: [osdNode(running, 'n2')] }, { removeNodes: [], agentNodes: ['n1', 'n2'] }],
  [
    'only connects under a broken spec',
    { scope: scopeFor({ storage: { deviceFilter: '[' } }) },
    { kind: 'connectOnly' },
  ],
  [
    'and when a fact could not be read',
    { nodes: [failed], trouble: { ...ready, state: 'Stalled' } },
    { kind: 'connectOnly' },
  ],
  ['looks for stray keys after a failed prepare', { nodes: [failed] }, { kind: 'ask' }],
  ['and removes them', { nodes: [failed], strayKeys: [4] }, { strayKeys: [4] }],
  ['makes no OSD before the stretch rule', stretch({ hasRule: false, hasOsds: false }), { kind: 'connectOnly' }],
  ['but after it', stretch({ hasOsds: false }), { createNodes: ['n1'], enterStretchMode: undefined }],
  ['enters stretch mode', stretch({}), { enterStretchMode: { tiebreaker: 'c' }, wait: undefined }],
  ['not while Rook has deleted the rule', stretch({ hasRule: false }), notYet],
  ['nor with an OSD down', stretch({ areOsdsUp: false }), notYet],
  ['nor without a tiebreaker', stretch({ tiebreaker: undefined }), notYet],
])('a cluster %s', (_, change, step) => {
  expect(decideCluster({ scope: scopeFor(), hosts: [host], nodes: [], operations: [], ...change })).toMatchObject(step);
});
