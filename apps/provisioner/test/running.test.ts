import type { OsdClusterStatus } from '@spirula/api';
import { cluster, record } from '@spirula/api/fixtures';
import { cephOsd } from '@spirula/ceph/fixtures';
import { expect, test } from 'vitest';
import { osdReconcileStatus } from '../src/running.ts';

const osd = record({ id: 3, uuid: 'u', node: 'n1' });
const drainOf = (node: string, allowed: boolean): OsdClusterStatus => ({
  budget: { observedGeneration: 1, open: false, message: '', drains: [{ node, allowed, message: '' }] },
});

test.each<[string, OsdClusterStatus, string]>([
  ['for no known reason', {}, 'Stalled OsdDown'],
  ['in a permitted drain', drainOf('n1', true), 'Reconciling NodeDrained'],
  ['on a node whose drain is not permitted', drainOf('n1', false), 'Stalled OsdDown'],
  ["during another node's drain", drainOf('n2', true), 'Stalled OsdDown'],
  ['in its wave', { update: { restarting: [3] } }, 'Reconciling Restarting'],
  ['during the wave of others', { update: { restarting: [4] } }, 'Stalled OsdDown'],
])('an OSD that is down %s', (_, status, expected) => {
  const facts = { record: osd, ceph: cephOsd({ id: 3, uuid: 'u', up: false }), podTrouble: 'it cannot be scheduled' };
  const { state, reason } = osdReconcileStatus({ cluster: { ...cluster(), status } }, facts) ?? {};
  expect(`${state} ${reason}`).toBe(expected);
});
