import type { OsdOperationStatus } from '@spirula/api';
import { cluster, now } from '@spirula/api/fixtures';
import { Ceph } from '@spirula/ceph';
import { osdDump, type PgChange, pgDump, pool } from '@spirula/ceph/fixtures';
import { describe, expect, test } from 'vitest';
import { decide } from '../src/decide.ts';
import { askCeph } from '../src/observe/ceph.ts';
import { type Change, destroyed, factsFor, type Row, running, stepFor, targetOsd } from './helpers.ts';

const check = (_: string, change: Change, step: string): void => expect(stepFor(change)).toBe(step);

const backfilling = { state: 'active+remapped+backfilling', up: [0, 1, 4] };
/** It is being recovered to osd.4. */
const degraded = { state: 'active+undersized+degraded', up: [0, 1, 4], acting: [0, 1], avail_no_missing: ['0', '1'] };
const lastCopy = { state: 'active+recovering+degraded', avail_no_missing: ['0'] };
const inconsistent = { state: 'active+clean+inconsistent' };
const twoPgs = { pools: [pool({ pg_num: 2 })] };
const accepting = { spec: { acceptDegraded: true } };

/** osd.3 has held 1.0, which is clean elsewhere, and has never held 1.1. */
const beside = (other: PgChange): PgChange[] => [{}, { pgid: '1.1', ...other }];

describe('an OSD that is up and has been emptied', () => {
  const draining = (pgs: PgChange[], more: Change = {}): Change => ({
    ...running,
    status: { phase: 'Draining' },
    pgs,
    ...more,
  });
  const unlisted = (state: string, more: Change = {}): Change => {
    const { pg_stats, states } = pgDump({});
    const many = [{ state, count: 6000 }];
    return draining([{}], { asked: { pgs: { pg_stats, states: [...states, ...many], unlisted: many } }, ...more });
  };
  test.each<Row>([
    ['goes beside a PG that it never held and that is backfilling', draining(beside(backfilling)), 'enter Stopping'],
    ['or degraded', draining(beside(degraded)), 'enter Stopping'],
    ['or inconsistent', draining(beside(inconsistent)), 'enter Stopping'],
    [
      'keeps running beside one that CRUSH cannot place',
      draining(beside({ ...degraded, up: [0, 1] })),
      'stall NowhereToMove',
    ],
    [
      'but is emptied first',
      draining([{ acting: [0, 1, 3] }, { pgid: '1.1', ...degraded, up: [0, 1] }]),
      'wait Recovering',
    ],
    ['waits for any PG that is inactive', draining(beside({ state: 'peering' })), 'wait Recovering'],
    ['or stale', draining(beside({ state: 'stale+active+clean' })), 'wait Recovering'],
    ['stalls at any that is down', draining(beside({ state: 'down' })), 'stall PgStuck'],
    ['or has unfound objects', draining(beside({ ...lastCopy, sum: { num_objects_unfound: 1 } })), 'stall PgStuck'],
    ['waits for one that has come to it since', draining(beside({ acting: [0, 1, 3] })), 'wait Recovering'],
    ['waits for a PG that it held and that is degraded', draining([lastCopy]), 'wait Recovering'],
    ['stalls at one that is inconsistent', draining([inconsistent]), 'stall PgStuck'],
    ['goes while one is moving on between other OSDs', draining([backfilling]), 'enter Stopping'],
    ['waits while too many PGs are degraded to list', unlisted(degraded.state), 'wait Recovering'],
    ['also under acceptDegraded', unlisted(degraded.state, accepting), 'wait TooFewCopies'],
    [
      'is not forced while nobody has counted the copies of a PG that it held',
      draining([degraded], {
        ...accepting,
        status: { phase: 'Draining', heldPgs: ['1.0', '1.1'] },
        map: twoPgs,
        asked: { pgs: { ...pgDump(degraded), states: pgDump({}, {}).states } },
      }),
      'wait StaleStatistics',
    ],
    ['or while any PG has too few', draining([degraded, { pgid: '1.1', ...lastCopy }], accepting), 'wait TooFewCopies'],
    ...[{ up: false }, { in: false }, { crushWeight: 0 }, { destroyed: true, up: false }].map((was): Row => [
      `waits for any PG that is degraded if it had ${JSON.stringify(was)} before the request`,
      draining(beside(degraded), { targetOsd: { before: { ...targetOsd.before, ...was } } }),
      'wait Recovering',
    ]),
    [
      'does not blame itself for a PG that it never held',
      draining(beside({ up: [0, 1], sum: { num_objects_unfound: 1 }, state: lastCopy.state })),
      'stall PgStuck',
    ],
  ])('%s', check);
});

/** osd.3 is down and needed by no PG, and Ceph has refused its destroy for this long because 1.1 is backfilling. */
function refused(status: OsdOperationStatus = {}, more: Change = {}, seconds = 0): Change {
  const since = new Date(now.getTime() - seconds * 1000).toISOString();
  return {
    pgs: beside(backfilling),
    status: { phase: 'Verifying', waiting: { reason: 'OtherPgsNotClean', message: '', next: '', since }, ...status },
    ...more,
    asked: { safeToDestroy: 'Unsure', isBalancerOn: false, ...more.asked },
  };
}

describe('an OSD that is down, and that Ceph refuses because of other PGs', () => {
  const longAgo = { reason: 'Recovering', message: '', next: '', since: '2000-01-01T00:00:00Z' };
  test.each<Row>([
    ['waits for them', refused({}, {}, 119), 'wait OtherPgsNotClean'],
    ['is Stalled after policy.stallSeconds', refused({}, {}, 120), 'stall OtherPgsNotClean'],
    ['which does not count the time of its drain', refused({ waiting: longAgo }), 'wait OtherPgsNotClean'],
    [
      'and at once if they will never be clean',
      refused({}, { pgs: beside({ state: 'active+remapped+backfill_toofull' }) }),
      'stall OtherPgsNotClean',
    ],
    [
      'does not blame a PG that Ceph counts as clean',
      refused({}, { pgs: beside(inconsistent) }),
      'wait NotSafeToDestroy',
    ],
    ['is forced under acceptDegraded', refused({ phase: 'Destroying' }, accepting), 'destroy 3 by force'],
  ])('%s', check);

  test('says what Ceph waits for, and how to go ahead', () => {
    expect(decide(factsFor(refused({ holdsBalancer: true })))).toHaveProperty(
      'reconcileStatus',
      expect.objectContaining({
        message: expect.stringContaining('1 active+remapped+backfilling'),
        next: expect.stringMatching(/balancer is off.*--accept-degraded/),
      }),
    );
  });
});

describe('the balancer', () => {
  const on = { asked: { isBalancerOn: true } };
  const holding = { holdsBalancer: true };
  const agreed = { ...holding, waiting: undefined };
  const clean: Change = { pgs: beside({}), asked: { safeToDestroy: 'Safe' } };
  const swapping = { ...clean, osd: destroyed, workload: { readyForSwap: true } };
  test.each<Row>([
    ['is recorded before it is switched off', refused({}, on), 'record holdsBalancer'],
    ['is then switched off', refused(holding, on), 'stopBalancer'],
    ['and stays off while its moves finish', refused(holding), 'wait OtherPgsNotClean'],
    ['and until the destroy', refused({ ...agreed, phase: 'Destroying' }, clean), 'destroy 3'],
    ['is switched on for the swap', refused({ ...agreed, phase: 'ReadyForSwap' }, swapping), 'startBalancer'],
    ['when the operation has ended', refused({ ...holding, phase: 'Failed' }), 'startBalancer'],
    ['when it is paused', refused(holding, { spec: { paused: true } }), 'startBalancer'],
    ['when automation is paused', refused(holding, { cluster: cluster({ suspend: true }) }), 'startBalancer'],
    ['and at a cancel', refused({ ...agreed, phase: 'Cancelling' }, { spec: { cancel: true } }), 'startBalancer'],
    ['is not recorded if it was off', refused(), 'wait OtherPgsNotClean'],
    ['nor switched on afterwards', refused({ phase: 'Failed' }), 'release 3'],
    [
      'is left on while only a recovery is in the way',
      refused({}, { ...on, pgs: beside(degraded) }),
      'wait OtherPgsNotClean',
    ],
    [
      'and during a drain',
      { ...running, ...on, status: { phase: 'Draining' }, pgs: [{ ...backfilling, acting: [0, 1, 3] }] },
      'wait Recovering',
    ],
  ])('%s', check);
});

test('the disk of an OSD that was purged by hand is not wiped while any PG is degraded', () => {
  const purged = {
    spec: { action: 'Remove' },
    osd: null,
    targetOsd: { before: { ...targetOsd.before, destroyed: true } },
  } as const;
  const status = { phase: 'Draining', heldPgs: [] } satisfies OsdOperationStatus;
  expect([[{}], [degraded]].map((pgs) => stepFor({ ...purged, status, pgs }))).toEqual([
    'enter Stopping',
    'wait Recovering',
  ]);
});

test('the balancer is switched on again beside a PG that is stuck', () => {
  const tooFull = { state: 'active+remapped+backfill_toofull' };
  expect(stepFor(refused({ holdsBalancer: true }, { pgs: beside(tooFull) }))).toBe('startBalancer');
});

test('the PGs are asked whether they have left, although one OSD of the operation only waits for its disk', async () => {
  const replies: Record<string, object> = {
    'osd stat': { epoch: 11 },
    'osd dump': osdDump(
      11,
      [
        { osd: 3, uuid: 'old', in: 0 },
        { osd: 4, up: 0, in: 0, state: ['destroyed'] },
      ].map((osd) => ({ ...osd })),
      [{}],
    ),
    'osd safe-to-destroy': { safe_to_destroy: [3], active: [] },
  };
  const send = async (_: unknown, { prefix }: { prefix: string }): Promise<string> =>
    JSON.stringify(replies[prefix] ?? { pg_ready: true, pg_stats: pgDump({}).pg_stats });
  const { operation } = factsFor({ status: { phase: 'Draining' }, second: { targetOsd: { outEpoch: undefined } } });
  expect(await askCeph(new Ceph({ send }), operation, [3, 4], [], { age: 'now' })).toMatchObject({ notYetOff: [] });
});
