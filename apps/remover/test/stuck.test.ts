import { expect, test } from 'vitest';
import { decide } from '../src/decide.ts';
import { type Change, factsFor, forecastResult, type Row, running, stepFor } from './helpers.ts';

const heldPgs = ['1.7'];
const draining: Change = { ...running, status: { phase: 'Draining', heldPgs } };
const inconsistent = { pgid: '1.7', state: 'active+clean+inconsistent' };
const degraded: Change = { ...draining, spec: { acceptDegraded: true } };
const paced = (pinned: string[]): Change => ({
  ...draining,
  osd: { up: true, in: true, reweight: 2 ** -16 },
  targetOsd: { outEpoch: undefined },
  spec: { pace: 1 },
  status: { phase: 'Draining', steering: 'Pinned', pinned },
  map: { pgUpmaps: new Map([['1.9', [0, 1, 3]]]) },
  pgs: [inconsistent],
});

test('an inconsistent PG that the OSD held stalls a drain at once, with the PG and the repair', () => {
  expect(decide(factsFor({ ...draining, pgs: [{}, inconsistent] }))).toMatchObject({
    kind: 'wait',
    reconcileStatus: {
      state: 'Stalled',
      reason: 'PgStuck',
      message: expect.stringContaining('PG 1.7 is inconsistent'),
      next: expect.stringContaining('ceph pg repair 1.7'),
    },
  });
});

test.each<Row>([
  ['so it does after the stop', { status: { phase: 'Verifying', heldPgs }, pgs: [inconsistent] }, 'stall PgStuck'],
  [
    'but not while it is being repaired',
    { ...draining, pgs: [{ pgid: '1.7', state: 'active+clean+scrubbing+deep+inconsistent+repair' }] },
    'wait Recovering',
  ],
  ['and before the out, under a pace that it uses up', paced(['1.7', '1.9']), 'stall PgStuck'],
  ['one that the drain has not moved uses up no pace', paced(['1.9']), 'removePgUpmaps 1.9'],
  ['acceptDegraded passes one on other OSDs', { ...degraded, pgs: [inconsistent] }, 'enter Stopping'],
  ['but not one on its own', { ...degraded, pgs: [{ ...inconsistent, acting: [0, 1, 3] }] }, 'stall PgStuck'],
  ['nor one that is incomplete', { ...degraded, pgs: [{ state: 'incomplete' }] }, 'stall PgStuck'],
  [
    'and does not blame a scrub error for a missing copy',
    { ...degraded, pgs: [{ pgid: '1.7', state: 'active+undersized+inconsistent', acting: [0] }] },
    'wait TooFewCopies',
  ],
  [
    'the removal of a dropped node is stalled before it begins',
    {
      ...running,
      status: { phase: 'Pending', osds: undefined },
      spec: { action: 'Remove', target: { node: 'n1' }, proposed: true, approved: true },
      workload: { holder: undefined },
      resolvedTarget: { ids: [3], dropped: { still: true, strangers: [] } },
      forecastResult: forecastResult({}, { clean: false }),
      pgs: [inconsistent],
    },
    'stall PgStuck',
  ],
])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
