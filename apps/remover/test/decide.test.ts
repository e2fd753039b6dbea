import { Phase } from '@spirula/api';
import { cluster, device, metadata, now, osdNode, record } from '@spirula/api/fixtures';
import { osdMap, type PgChange, pgDump } from '@spirula/ceph/fixtures';
import type { JobRun } from '@spirula/kube';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decide } from '../src/decide.ts';
import { ifSameCluster } from '../src/observe/observe.ts';
import { type Change, destroyed, disk, factsFor, type Row, running, stepFor, targetOsd } from './helpers.ts';

const ago = (seconds: number): string => new Date(now.getTime() - seconds * 1000).toISOString();
const draining = { ...running, status: { phase: 'Draining' } } as const;
const unmarked: Change = { ...draining, targetOsd: { outEpoch: undefined }, osd: { up: true, in: true } };
const recovering = [
  { state: 'active+recovering+degraded', avail_no_missing: ['0', '1'], sum: { num_objects_degraded: 5 } },
];
const homeless = [{ state: 'active+clean+remapped', up: [0, 1], acting: [0, 1, 3] }];
const removal: Change = { spec: { action: 'Remove' }, weight: 0 };
const check = (_: string, change: Change, step: string): void => expect(stepFor(change)).toBe(step);

describe('the teardown', () => {
  test.each<Row>([
    ['takes hold first', { ...unmarked, workload: { holder: undefined } }, 'hold 3'],
    ['marks out', unmarked, 'mark 3 out'],
    ['a group at once', { ...unmarked, second: unmarked }, 'mark 3,4 out'],
    ['asks which PGs it had', { ...unmarked, osd: { up: true } }, 'ask home'],
    [
      'notes them with the epoch of the out',
      { ...unmarked, osd: { up: true }, homePgs: ['1.0'] },
      'record osds,heldPgs,steering',
    ],
    [
      'also for a drain that an earlier release began',
      { ...draining, status: { phase: 'Draining', heldPgs: undefined } },
      'ask home',
    ],
    ["does not trust Ceph's early yes", { ...draining, pgs: recovering }, 'wait Recovering'],
    ['does not trust old statistics', { ...draining, asked: { notYetOff: ['1.0'] } }, 'wait StaleStatistics'],
    [
      'or statistics that it has not asked for',
      { ...draining, asked: { notYetOff: undefined } },
      'wait StaleStatistics',
    ],
    ['does not trust a short list of PGs', { ...draining, asked: { pgs: pgDump() } }, 'wait StaleStatistics'],
    ['says at once when PGs have nowhere to go', { ...draining, pgs: homeless }, 'stall NowhereToMove'],
    ["needs Ceph's yes too", { ...draining, asked: { safeToDestroy: 'Unsure' } }, 'wait NotSafeToDestroy'],
    ['waits for all of a group', { ...draining, second: running, pgs: [{ acting: [0, 1, 4] }] }, 'wait Recovering'],
    ['stops once safe', draining, 'enter Stopping'],
    ['scales to zero', { ...running, status: { phase: 'Stopping' } }, 'scale 3 0'],
    ['checks again just before that', { ...running, status: { phase: 'Stopping' }, pgs: recovering }, 'enter Draining'],
    ['waits for the last pod', { status: { phase: 'Stopping' }, workload: { pods: 1 } }, 'wait PodRunning'],
    ['follows a portable OSD to its last node', { ...draining, workload: { pods: 1, podNode: 'n2' } }, 'record osds'],
    ['closes dm-crypt', { status: { phase: 'Stopping', cryptClose: undefined } }, 'enter Closing'],
    [
      'has nothing to close for a plain OSD',
      { status: { phase: 'Stopping', cryptClose: undefined }, targetOsd: { encrypted: false } },
      'enter Destroying',
    ],
    ['marks down', { status: { phase: 'Closing' }, osd: { up: true } }, 'mark 3 down'],
    ['records Destroying first', { status: { phase: 'Closing' } }, 'enter Destroying'],
    ['destroys', {}, 'destroy 3'],
    ['the next of a group', { osd: destroyed, second: {} }, 'destroy 4'],
    ['steps back if it turned unsafe', { pgs: recovering }, 'enter Verifying'],
    ['but not once one of a group is destroyed', { osd: destroyed, second: {}, pgs: recovering }, 'wait Recovering'],
    ['starts over if it was marked in', { osd: { in: true } }, 'enter Draining'],
    ['stops it again if it was started', { workload: { replicas: 1 } }, 'enter Stopping'],
    ['leaves a reused id alone', { osd: { uuid: 'other' } }, 'enter Failed'],
    ['does not destroy twice', { osd: destroyed }, 'offerForSwap 3'],
  ])('%s', check);

  test('forgets an earlier close when the OSD has run again', () => {
    expect(decide(factsFor({ workload: { pods: 1 } }))).toHaveProperty('fields', { cryptClose: undefined });
  });
});

describe('under acceptDegraded', () => {
  const spec = { acceptDegraded: true };
  const stopping: Change = { ...running, spec, status: { phase: 'Stopping' }, pgs: homeless };
  const reservation = (id: number, uuid: string, operation = 'op'): NonNullable<Change['reservations']>[number] => ({
    id,
    uuid,
    upFrom: 5,
    owner: { operation },
    since: '',
  });
  const degraded = [{ state: 'active+undersized+degraded', acting: [0, 1], avail_no_missing: ['0', '1'] }];
  const cancelledInStop: Change = {
    ...stopping,
    status: { phase: 'Cancelling' },
    reservations: [reservation(3, 'old')],
  };
  test.each<Row>([
    ['it does not wait for the drain', { ...draining, spec, pgs: homeless }, 'enter Stopping'],
    [
      'it waits for min_size copies',
      { ...draining, spec, pgs: [{ state: 'active+undersized', acting: [0, 3] }] },
      'wait TooFewCopies',
    ],
    [
      'and counts out what others are stopping',
      { ...draining, spec, pgs: homeless, reservations: [reservation(1, 'uuid-1', 'x')] },
      'wait TooFewCopies',
    ],
    ['it makes a reservation before it stops', stopping, 'reserve 3'],
    ['and asks ok-to-stop', { ...stopping, reservations: [reservation(3, 'old')] }, 'wait NotOkToStop'],
    [
      'is not started again by a cancel while its pod is still going',
      { ...cancelledInStop, workload: { replicas: 0, pods: 1 } },
      'wait PodRunning',
    ],
    ['nor before Ceph sees it down', { ...cancelledInStop, workload: { replicas: 0, pods: 0 } }, 'mark 3 down'],
    ['then stops', { ...stopping, reservations: [reservation(3, 'old')], asked: { okToStop: true } }, 'scale 3 0'],
    [
      'and releases the reservation once it is down',
      { spec, reservations: [reservation(3, 'old')] },
      'releaseReservations 3',
    ],
    ['it forces the destroy', { spec, pgs: degraded }, 'destroy 3 by force'],
    ['only on reports from after the stop', { spec, pgs: degraded, osd: { downAt: 12 } }, 'enter Verifying'],
    ['and only if it must', { spec }, 'destroy 3'],
  ])('%s', check);
});

describe('while it drains', () => {
  const progress = { pgsLeft: 1, bytesLeft: 500, bytesTotal: 1000, movedAt: ago(121) };
  const steps = [{ phase: 'Draining' as const, at: ago(300), message: '' }];
  const later = (change: object): Change => ({
    ...running,
    pgs: recovering,
    status: { phase: 'Draining', steps, progress: { ...progress, ...change } },
  });

  test('it estimates the end from the rate so far', () => {
    expect(decide(factsFor(later({ bytesLeft: 600, bytesTotal: 2000 })))).toMatchObject({
      reconcileStatus: { state: 'Reconciling' },
      fields: { progress: { bytesLeft: 500, movedAt: ago(0), finishAt: ago(-100) } },
    });
  });

  test.each<[Change, string]>([
    [{ map: { flags: ['nobackfill'] } }, 'nobackfill flag is set'],
    [{}, 'Ceph gives no cause'],
  ])('it is Stalled when nothing moves: %j', (change, cause) => {
    expect(decide(factsFor({ ...later({}), ...change }))).toMatchObject({
      reconcileStatus: { state: 'Stalled', reason: 'NoProgress', message: expect.stringContaining(cause) },
    });
  });
});

describe('a removal', () => {
  const job = { metadata: metadata('wipe'), status: { conditions: [] } };
  const ended = (succeeded: boolean): JobRun => ({ state: 'Ended', job, succeeded, message: '' });
  const wiping: Change = { ...removal, osd: destroyed, status: { phase: 'Wiping' } };
  const done = { wipe: { state: 'Done', at: ago(0), count: 1 } } as const;
  const purging: Change = { ...wiping, status: { phase: 'Purging' }, targetOsd: done };
  const purged: Change = { ...purging, osd: null, workload: null };
  const claims = { disk: undefined, claims: { data: 'c', wal: 'w' } };
  const claimed: Change = {
    ...purged,
    targetOsd: { ...done, ...claims },
    seen: { claims: { uuid: 'old', leaving: false } },
  };
  const keep = { action: 'Remove', keepData: true } as const;
  test.each<Row>([
    ['takes the weight before the out', { ...unmarked, ...removal, weight: 2 }, 'weigh 3=0'],
    ['then marks out', { ...unmarked, ...removal }, 'mark 3 out'],
    ['saves the key that is to be kept before anything is destroyed', { ...removal, spec: keep }, 'saveKey 3'],
    [
      'has nothing to close on a node that is gone',
      { ...removal, status: { phase: 'Stopping', cryptClose: undefined }, seen: { nodeGone: true } },
      'enter Destroying',
    ],
    [
      'does not wipe what something else destroyed while PGs are unclean',
      { ...removal, osd: destroyed, status: { phase: 'Stopping' }, pgs: recovering },
      'enter Verifying',
    ],
    ['fails if something else purged it', { ...draining, ...removal, osd: null }, 'enter Failed'],
    ['records Wiping first', { ...wiping, status: {} }, 'enter Wiping'],
    ['retires the disk before it turns blank', { ...wiping, targetOsd: { retire: [disk] } }, 'retire 3'],
    [
      'wipes the disk and the database',
      { ...wiping, targetOsd: { metadataDisk: device('fast') } },
      'wipe /dev/sdb,/dev/fast',
    ],
    [
      'records that a wipe begins before its Job exists',
      { ...wiping, targetOsd: { wipeBegun: undefined } },
      'record osds',
    ],
    ['wipes claims', { ...wiping, targetOsd: claims, seen: claimed.seen }, 'wipe data,wal'],
    [
      'but not new ones of the same name',
      { ...wiping, targetOsd: claims, seen: { claims: { leaving: false } } },
      'wipe',
    ],
    ['or, under keepData, nothing', { ...wiping, spec: keep }, 'wipe'],
    ['records how the Job ended', { ...wiping, seen: { wipeJob: ended(false) } }, 'record osds'],
    ['says why it failed', { ...wiping, targetOsd: { wipe: { ...done.wipe, state: 'Failed' } } }, 'stall WipeFailed'],
    ['deletes the Job', { ...wiping, targetOsd: done, seen: { wipeJob: ended(true) } }, 'deleteWipeJob 3'],
    ['purges only then', purging, 'purge 3'],
    ['deletes the Deployment', { ...purging, osd: null }, 'deleteDeployment 3'],
    [
      "but not that of the id's next OSD",
      { ...purging, osd: { uuid: 'next' }, workload: { record: record({ uuid: 'next' }) } },
      'enter Completed',
    ],
    [
      'nor purges that one if it is destroyed',
      { ...purging, workload: { record: record({ uuid: 'next' }) } },
      'enter Completed',
    ],
    ['deletes the claims', claimed, 'deleteClaims 3'],
    ['or keeps them', { ...claimed, spec: keep }, 'keepClaims 3'],
    ["but never another OSD's", { ...claimed, seen: { claims: { uuid: 'next', leaving: false } } }, 'removeHost n1'],
    ['removes the empty host', purged, 'removeHost n1'],
    [
      'is finished even if it is deleted',
      { ...purging, deleted: true, status: { phase: 'Purging', cancelRefused: 'late' } },
      'purge 3',
    ],
  ])('%s', check);

  test('does not call a disk kept whose wipe had begun', () => {
    const step = decide(factsFor({ ...purged, spec: keep, targetOsd: { ...done, crushHost: undefined } }));
    expect(step).toHaveProperty('message', expect.stringContaining('after its wipe had begun'));
  });

  test("takes another Ceph cluster's answers for none", () => {
    const { osds } = factsFor({});
    expect(ifSameCluster({ map: osdMap() }, osds)).toHaveProperty('map');
    expect(ifSameCluster({ map: osdMap({ fsid: 'another' }) }, osds)).toEqual({
      unreachable: expect.stringContaining('leads to another'),
    });
  });

  test('says what it could not wipe', () => {
    const wipe = { ...done.wipe, message: 'it is offline' };
    expect(decide(factsFor({ ...purged, targetOsd: { wipe, crushHost: undefined } }))).toMatchObject({
      phase: 'Completed',
      message: 'Removed osd.3. NOT WIPED: osd.3, because it is offline.',
    });
  });
});

describe('a cancel', () => {
  const status = { phase: 'Cancelling' } as const;
  const longAgo = { reason: 'OsdRestarting', message: '', next: '', since: ago(301) };
  const back = { ...running, status, osd: { up: true, in: true } };
  test.each<Row>([
    ['is honoured before the destroy', { status: { phase: 'Verifying' }, spec: { cancel: true } }, 'enter Cancelling'],
    ['is what a delete means', { ...draining, deleted: true }, 'enter Cancelling'],
    ['is refused from Destroying on', { spec: { cancel: true } }, 'record cancelRefused'],
    [
      'and in any phase once one of a group is destroyed',
      { status: { phase: 'Stopping' }, spec: { cancel: true }, second: { osd: destroyed } },
      'record cancelRefused',
    ],
    ['then no longer holds up the destroy', { spec: { cancel: true }, status: { cancelRefused: 'late' } }, 'destroy 3'],
    [
      'waits for a close that may yet start',
      { status: { ...status, cryptClose: { state: 'Running' } } },
      'wait CloseRunning',
    ],
    ["waits for the close's pod", { status, seen: { closing: true } }, 'wait CloseRunning'],
    ['deletes a key that was saved', { status, targetOsd: { keySecret: 'key' } }, 'dropKey 3'],
    ['starts the OSD', { status }, 'scale 3 1'],
    ['waits for it to be up', { status, workload: { replicas: 1 } }, 'wait OsdRestarting'],
    ['but not for ever', { status: { ...status, waiting: longAgo }, workload: { replicas: 1 } }, 'enter Cancelled'],
    ['marks it in', { ...running, status }, 'mark 3 in'],
    [
      'unless it was out before',
      { ...running, status, targetOsd: { before: { ...targetOsd.before, in: false } } },
      'enter Cancelled',
    ],
    ['gives its weight back', { ...back, ...removal }, 'weigh 3=2'],
    [
      'takes out its pg-upmap entries',
      { ...back, status: { ...status, pinned: ['1.0'] }, map: { pgUpmaps: new Map([['1.0', []]]) } },
      'removePgUpmaps 1.0',
    ],
    ['never starts a destroyed OSD', { status, osd: destroyed }, 'offerForSwap 3'],
    ['ends by letting go', { status: { phase: 'Cancelled' } }, 'release 3'],
    [
      'and by giving up its turn',
      { status: { phase: 'Cancelled' }, workload: { holder: undefined }, isAdmitted: true },
      'dropAdmission',
    ],
    [
      "never lets go of another's hold",
      { status: { phase: 'Refused' }, workload: { holder: { name: 'x', running: true } } },
      'dropFinalizer',
    ],
  ])('%s', check);
});

test('a swap names the blank disks that the spec passes over', () => {
  const inventory = [device('sda', { signature: 'ext4' }), device('sdc')];
  const disks = inventory.map((one) => ({ ...one, use: 'skip' as const, reason: 'it is not listed', osdIds: [] }));
  const seen = { node: osdNode({ inventory, disks }) };
  expect(
    decide(factsFor({ workload: { readyForSwap: true }, status: { phase: 'ReadyForSwap' }, osd: destroyed, seen })),
  ).toHaveProperty(
    'reconcileStatus.next',
    'The new disk is noticed by itself. /dev/sdc (serial S-sdc) is blank, and not taken: it is not listed.',
  );
});

describe('the swap', () => {
  const workload = { readyForSwap: true };
  const status = { phase: 'ReadyForSwap' } as const;
  const failure = {
    disk: device('sdc'),
    kind: 'Failed' as const,
    message: 'EIO',
    at: ago(0),
    count: 1,
    dirty: true,
    osds: [{ uuid: 'try', keptId: 3 }],
  };
  const seen = { node: osdNode({ failures: [failure], inventory: [device('sdc')] }) };
  const taken: Change = { workload, seen, osd: { uuid: 'try', fresh: true } };
  const renewed = {
    status: { phase: 'Provisioning' },
    workload: { record: record({ uuid: 'new' }), replicas: 1 },
  } as const;
  const back: Change = { ...renewed, osd: { uuid: 'new', up: true, in: true }, targetOsd: { sizeBytes: 100 } };
  const wiping: Change = { osd: destroyed, status: { phase: 'Wiping' } };
  const metadataDisk = device('fast');
  test.each<Row>([
    ['frees only the database of a swapped data disk', { ...wiping, targetOsd: { metadataDisk } }, 'wipe /dev/fast'],
    [
      'and only the data disk of a swapped metadata device',
      { ...wiping, targetOsd: { metadataDisk, fate: 'SwapMetadata' } },
      'wipe /dev/sdb',
    ],
    [
      'deletes old claims before it offers the id',
      { ...wiping, seen: { claims: { uuid: 'old', leaving: false } } },
      'deleteClaims 3',
    ],
    ['is announced', { workload, osd: destroyed }, 'enter ReadyForSwap'],
    ['waits for a disk', { workload, status, osd: destroyed }, 'wait WaitingForDisk'],
    ['for all of a group', { ...back, second: { workload, osd: destroyed } }, 'enter ReadyForSwap'],
    ['lets a deleted operation go', { workload, status, osd: destroyed, deleted: true }, 'release 3'],
    ['frees the id from a failed prepare', taken, 'destroy 3'],
    ['once Ceph agrees', { ...taken, asked: { safeToDestroy: 'Unsure' } }, 'wait NotSafeToDestroy'],
    [
      'or, in a cluster that cannot be clean, by force',
      { ...taken, asked: { safeToDestroy: 'Unsure' }, spec: { acceptDegraded: true } },
      'destroy 3 by force',
    ],
    ['but not if that OSD has run', { ...taken, osd: { uuid: 'try' }, spec: { acceptDegraded: true } }, 'enter Failed'],
    ['nor from a stranger', { ...taken, osd: { uuid: 'other', fresh: true } }, 'stall IdTaken'],
    ['says that the new disk failed', { workload, status, seen, osd: destroyed }, 'stall NewDiskFailed'],
    ['waits for the new OSD', { ...renewed, osd: { uuid: 'new' } }, 'wait OsdStarting'],
    ['marks it in', { ...renewed, osd: { uuid: 'new', up: true } }, 'mark 3 in'],
    ['weighs a larger disk in proportion', { ...back, asked: { sizes: new Map([[3, 150]]) } }, 'weigh 3=3'],
    ['once', { ...back, asked: { sizes: new Map([[3, 150]]) }, weight: 3 }, 'enter Completed'],
    ['completes', { ...back, asked: { sizes: new Map([[3, 100]]) } }, 'enter Completed'],
  ])('%s', check);
});

test('in any state at all, an OSD is stopped, destroyed, wiped or purged only when every guard holds', async () => {
  const mostly = <T>(usual: T, ...others: T[]): fc.Arbitrary<T> =>
    fc.oneof({ weight: 5, arbitrary: fc.constant(usual) }, fc.constantFrom(...others));
  const pgs: Record<string, PgChange> = {
    drained: {},
    twoCopies: { state: 'active+undersized+degraded', acting: [0, 1], avail_no_missing: ['0', '1'] },
    oneCopy: { state: 'active+recovering+degraded', avail_no_missing: ['0'] },
    lastCopy: { state: 'active+clean+remapped', up: [], acting: [3] },
    stale: { reported_epoch: 9 },
  };
  const states = fc.record({
    phase: fc.oneof(fc.constantFrom(...Phase.options), fc.constantFrom<Phase>('Stopping', 'Destroying')),
    close: mostly<'Closed' | 'Running' | 'Withdrawn'>('Closed', 'Running', 'Withdrawn'),
    spec: fc.record({
      action: fc.constantFrom('Replace' as const, 'Remove' as const),
      acceptDegraded: fc.boolean(),
      paused: mostly(false, true),
    }),
    osd: fc.record({ uuid: mostly('old', 'other', 'destroyed'), up: mostly(false, true), in: mostly(false, true) }),
    pg: fc.constantFrom(...Object.keys(pgs)),
    listed: mostly(true, false),
    workload: fc.record({
      replicas: fc.constantFrom(0, 1),
      pods: mostly(0, 1),
      holder: fc.record({ name: mostly('op', 'x'), running: fc.boolean() }),
    }),
    suspend: mostly(false, true),
  });
  const outcomes = (await fc.sample(states, { seed: 1, numRuns: 60_000 })).map((state) => {
    const { phase, close, spec, osd, pg, listed, workload, suspend } = state;
    const change: Change = {
      spec,
      workload,
      weight: 0,
      status: { phase, cryptClose: { state: close } },
      cluster: cluster({ suspend }),
    };
    return {
      ...state,
      step: stepFor({
        ...change,
        osd: { ...osd, destroyed: osd.uuid === 'destroyed' },
        pgs: [pgs[pg] ?? {}],
        asked: { safeToDestroy: listed ? 'Safe' : 'Unsure', notYetOff: pg === 'stale' ? ['1.0'] : [] },
      }),
    };
  });
  const taking = (pattern: RegExp): typeof outcomes => {
    const found = outcomes.filter(({ step }) => pattern.test(step));
    expect(found.length).toBeGreaterThan(10);
    return found;
  };

  for (const state of taking(/^(scale 3 0|destroy|wipe|purge)/))
    expect(state).toMatchObject({ suspend: false, spec: { paused: false }, workload: { holder: { name: 'op' } } });
  for (const { osd, pg, listed, spec } of taking(/^(scale 3 0|destroy)/).filter((state) => state.osd.uuid === 'old')) {
    expect(osd.in).toBe(false);
    expect(spec.acceptDegraded ? ['drained', 'twoCopies'] : listed ? ['drained'] : []).toContain(pg);
  }
  for (const state of taking(/^destroy/)) {
    const stopped = { close: 'Closed', osd: { uuid: 'old', up: false }, workload: { replicas: 0, pods: 0 } };
    expect(state).toMatchObject({ phase: 'Destroying', ...stopped });
  }
  for (const { spec } of taking(/by force/)) expect(spec.acceptDegraded).toBe(true);
  for (const { osd, phase } of taking(/^wipe/)) expect([phase, osd.uuid === 'old']).toEqual(['Wiping', false]);
});
