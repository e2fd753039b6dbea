import { type ReconcileStatus, statusFor } from '@spirula/api';
import { now, osdNode } from '@spirula/api/fixtures';
import { scopeFor } from '@spirula/osd-workloads/fixtures';
import { expect, test } from 'vitest';
import { summarise } from '../src/cluster/reconcile.ts';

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
