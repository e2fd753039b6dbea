import { type ReconcileStatus, statusFor } from '@spirula/api';
import { now, osdNode, record } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { summarise } from '../src/cluster.ts';
import { osdDeployment } from '../src/manifests/osd.ts';
import { includeOwnPods } from '../src/manifests/selectors.ts';
import { scopeFor } from './helpers.ts';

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

test("an OSD's Deployment has no owner and none of Rook's labels", () => {
  const { metadata } = osdDeployment(scopeFor({ labels: { all: { 'ceph-osd-id': '3', team: 'a' } } }), record(), {
    replicas: 1,
    override: 'o',
  });
  expect(metadata).not.toHaveProperty('ownerReferences');
  expect(metadata.labels).toEqual({
    team: 'a',
    app: 'spirula-osd',
    'app.kubernetes.io/managed-by': 'spirula',
    'spirula.dev/cluster': 'main',
    'spirula.dev/node': 'n1',
    'spirula.dev/osd': '3',
  });
});

test("a disk's serial is not expanded as a variable", () => {
  const osd = record({ disk: { id: 'x', path: '/dev/sdb', serial: '$(NODE_NAME)' } });
  expect(JSON.stringify(osdDeployment(scopeFor(), osd, { replicas: 1, override: 'o' }).spec)).toContain(
    '$$(NODE_NAME)',
  );
});

test("a pasted selector for Rook's OSD pods also matches Spirula's", () => {
  const expected = [
    {
      labelSelector: {
        matchLabels: {},
        matchExpressions: [{ key: 'app', operator: 'In', values: ['rook-ceph-osd', 'spirula-osd'] }],
      },
    },
  ];
  expect(includeOwnPods([{ labelSelector: { matchLabels: { app: 'rook-ceph-osd' } } }])).toEqual(expected);
  expect(
    includeOwnPods([
      { labelSelector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['rook-ceph-osd'] }] } },
    ]),
  ).toEqual(expected);
});
