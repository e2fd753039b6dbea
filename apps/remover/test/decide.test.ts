import { operationFinalizer, type OsdOperation, Phase, type Subject } from '@spirula/api';
import { cluster, device, now, operation, osdNode, record } from '@spirula/api/fixtures';
import type { CephOsd } from '@spirula/ceph';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decide } from '../src/decide.ts';
import type { Facts, Safety, Step, Workload } from '../src/facts.ts';

const disk = { id: 'wwn:sdb', path: '/dev/sdb' };
const subject: Subject = {
  id: 3,
  uuid: 'old',
  node: 'n1',
  disk,
  encrypted: true,
  before: { up: true, in: true, replicas: 1 },
  outEpoch: 10,
};
const drained = { moving: [], stranded: [], stale: [] };
const destroyed = { destroyed: true, uuid: '00000000' };

interface Change extends Partial<Omit<Facts, 'workload'>> {
  status?: OsdOperation['status'];
  spec?: Partial<OsdOperation['spec']>;
  deleted?: boolean;
  osd?: Partial<CephOsd>;
  safety?: Partial<Safety>;
  workload?: Partial<Workload>;
}

/** By default: the moment at which everything is ready for the destroy. */
function factsFor({ status, spec, deleted, osd, safety, workload, ...rest }: Change): Facts {
  const metadata = { finalizers: [operationFinalizer], deletionTimestamp: deleted ? now.toISOString() : undefined };
  return {
    now: now.getTime(),
    operation: operation(
      { phase: 'Destroying', osds: [subject], cryptClose: { state: 'Closed' }, ...status },
      spec,
      metadata,
    ),
    cluster: cluster(),
    workload: {
      record: record(),
      replicas: 0,
      pods: 0,
      holder: { name: 'op', running: true },
      readyForSwap: false,
      ...workload,
    },
    node: osdNode({ osds: [{ ...record(), state: 'Up', in: true }] }),
    closing: false,
    ceph: {
      epoch: 11,
      osd: { id: 3, uuid: 'old', up: false, in: false, upFrom: 5, destroyed: false, fresh: false, ...osd },
      safety: { listed: true, drain: drained, unreported: 0, ...safety },
    },
    ...rest,
  };
}

function brief(step: Step): string {
  if (step.kind === 'enter') return `enter ${step.reason ?? step.phase}`;
  if (step.kind === 'wait') return `wait ${step.standing.reason}`;
  if (step.kind === 'record') return `record ${Object.keys(step.fields).join()}`;
  return Object.values(step).join(' ');
}

const stepFor = (change: Change): string => brief(decide(factsFor(change)));
type Row = [string, Change, string];

const running = { osd: { up: true }, workload: { replicas: 1, pods: 1 } };
const draining = { ...running, status: { phase: 'Draining' } } as const;
const fresh: Change = {
  status: { phase: undefined, osds: undefined },
  osd: { up: true, in: true },
  workload: { replicas: 1 },
};

describe('a new request', () => {
  test.each<Row>([
    ['takes hold first', { ...fresh, workload: { holder: undefined } }, 'hold'],
    [
      'takes over from an operation that has ended',
      { ...fresh, workload: { holder: { name: 'x', running: false } } },
      'hold',
    ],
    ['then drains', fresh, 'enter Draining'],
    ['for an unknown OSD', { ...fresh, ceph: { epoch: 1 } }, 'enter UnknownOsd'],
    ["for an id that is now someone else's", { ...fresh, osd: { uuid: 'other' } }, 'enter NotOwned'],
    ['for a held OSD', { ...fresh, workload: { holder: { name: 'x', running: true } } }, 'enter AlreadyHeld'],
    ['for several OSDs', { ...fresh, spec: { target: { osds: [3, 4] } } }, 'enter TooManyOsds'],
    ['for an earlier uuid', { ...fresh, spec: { target: { osds: [3], uuids: [] } } }, 'enter UuidMismatch'],
    [
      'for an OSD that shares its disk',
      { ...fresh, node: osdNode({ osds: [{ ...record({ id: 4 }), state: 'Up', in: true }] }) },
      'enter UnsupportedLayout',
    ],
    ['is not refused because Ceph is silent', { ...fresh, ceph: { unreachable: 'timeout' } }, 'wait CephUnreachable'],
    ['waits under a pause', { ...fresh, cluster: cluster({ suspendOsds: [3] }) }, 'wait Paused'],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
});

describe('the teardown', () => {
  const unmarked = { phase: 'Draining', osds: [{ ...subject, outEpoch: undefined }] } satisfies OsdOperation['status'];
  test.each<Row>([
    ['marks out', { ...running, status: unmarked, osd: { in: true } }, 'mark out'],
    ['notes the epoch of the out', { ...running, status: unmarked }, 'record osds'],
    [
      "does not trust Ceph's early yes",
      { ...draining, safety: { drain: { ...drained, moving: ['1.0'] } } },
      'wait Recovering',
    ],
    [
      'does not trust old statistics',
      { ...draining, safety: { drain: { ...drained, stale: ['1.0'] } } },
      'wait StaleStatistics',
    ],
    ['does not trust a short list of PGs', { ...draining, safety: { unreported: 1 } }, 'wait StaleStatistics'],
    [
      'says when PGs have nowhere to go',
      { ...draining, safety: { drain: { ...drained, stranded: ['1.0'] } } },
      'wait NowhereToMove',
    ],
    ["needs Ceph's yes too", { ...draining, safety: { listed: false } }, 'wait NotSafeToDestroy'],
    ['stops once safe', draining, 'enter Stopping'],
    ['scales to zero', { ...running, status: { phase: 'Stopping' } }, 'scale 0'],
    [
      'checks again just before that',
      { ...running, status: { phase: 'Stopping' }, safety: { listed: false } },
      'enter Draining',
    ],
    ['waits for the last pod', { status: { phase: 'Stopping' }, workload: { pods: 1 } }, 'wait PodRunning'],
    ['closes dm-crypt', { status: { phase: 'Stopping', cryptClose: undefined } }, 'enter Closing'],
    [
      'has nothing to close for a plain OSD',
      { status: { phase: 'Stopping', cryptClose: undefined, osds: [{ ...subject, encrypted: false }] } },
      'enter Destroying',
    ],
    ['marks down', { status: { phase: 'Closing' }, osd: { up: true } }, 'mark down'],
    ['records Destroying first', { status: { phase: 'Closing' } }, 'enter Destroying'],
    ['destroys', {}, 'destroy'],
    ['steps back if it turned unsafe', { safety: { listed: false } }, 'enter Verifying'],
    ['starts over if it was marked in', { osd: { in: true } }, 'enter Draining'],
    ['stops it again if it was started', { workload: { replicas: 1 } }, 'enter Stopping'],
    ['leaves a reused id alone', { osd: { uuid: 'other' } }, 'enter Failed'],
    ['does not destroy twice', { osd: destroyed }, 'offerForSwap'],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));

  test('forgets an earlier close when the OSD has run again', () => {
    expect(decide(factsFor({ workload: { pods: 1 } }))).toHaveProperty('fields', { cryptClose: undefined });
  });
});

describe('a cancel', () => {
  const status = { phase: 'Cancelling' } as const;
  const longAgo = {
    reason: 'OsdRestarting',
    message: '',
    next: '',
    since: new Date(now.getTime() - 301_000).toISOString(),
  };
  test.each<Row>([
    ['is honoured before the destroy', { status: { phase: 'Verifying' }, spec: { cancel: true } }, 'enter Cancelling'],
    ['is what a delete means', { ...draining, deleted: true }, 'enter Cancelling'],
    ['is refused from Destroying on', { spec: { cancel: true } }, 'record cancelRefused'],
    ['then no longer holds up the destroy', { spec: { cancel: true }, status: { cancelRefused: 'late' } }, 'destroy'],
    [
      'waits for a close that may yet start',
      { status: { ...status, cryptClose: { state: 'Running' } } },
      'wait CloseRunning',
    ],
    ["waits for the close's pod", { status, closing: true }, 'wait CloseRunning'],
    ['starts the OSD', { status }, 'scale 1'],
    ['waits for it to be up', { status, workload: { replicas: 1 } }, 'wait OsdRestarting'],
    ['but not for ever', { status: { ...status, waiting: longAgo }, workload: { replicas: 1 } }, 'enter Cancelled'],
    ['marks it in', { ...running, status }, 'mark in'],
    [
      'unless it was out before',
      { ...running, status: { ...status, osds: [{ ...subject, before: { up: true, in: false, replicas: 1 } }] } },
      'enter Cancelled',
    ],
    ['never starts a destroyed OSD', { status, osd: destroyed }, 'offerForSwap'],
    ['ends by letting go', { status: { phase: 'Cancelled' } }, 'release'],
    [
      "never lets go of another's hold",
      { status: { phase: 'Refused' }, workload: { holder: { name: 'x', running: true } } },
      'dropFinalizer',
    ],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
});

describe('the swap', () => {
  const workload = { readyForSwap: true };
  const status = { phase: 'ReadyForSwap' } as const;
  const failure = {
    disk: device('sdc'),
    kind: 'Failed' as const,
    message: 'EIO',
    at: now.toISOString(),
    count: 1,
    dirty: true,
    osds: [{ uuid: 'try', keptId: 3 }],
  };
  const node = osdNode({ failures: [failure], inventory: [device('sdc')] });
  const renewed = {
    status: { phase: 'Provisioning' },
    workload: { record: record({ uuid: 'new' }), replicas: 1 },
  } as const;
  test.each<Row>([
    ['is announced', { workload, osd: destroyed }, 'enter ReadyForSwap'],
    ['waits for a disk', { workload, status, osd: destroyed }, 'wait WaitingForDisk'],
    ['lets a deleted operation go', { workload, status, osd: destroyed, deleted: true }, 'release'],
    ['frees the id from a failed prepare', { workload, node, osd: { uuid: 'try', fresh: true } }, 'destroy'],
    ['but not if that OSD has run', { workload, node, osd: { uuid: 'try' } }, 'enter Failed'],
    ['nor from a stranger', { workload, node, osd: { uuid: 'other', fresh: true } }, 'wait IdTaken'],
    ['says that the new disk failed', { workload, status, node, osd: destroyed }, 'wait NewDiskFailed'],
    ['waits for the new OSD', { ...renewed, osd: { uuid: 'new' } }, 'wait OsdStarting'],
    ['marks it in', { ...renewed, osd: { uuid: 'new', up: true } }, 'mark in'],
    ['completes', { ...renewed, osd: { uuid: 'new', up: true, in: true } }, 'enter Completed'],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
});

test('in any state at all, an OSD is stopped or destroyed only when every guard holds', async () => {
  const mostly = <T>(usual: T, ...others: T[]): fc.Arbitrary<T> =>
    fc.oneof({ weight: 5, arbitrary: fc.constant(usual) }, fc.constantFrom(...others));
  const states = fc.record({
    phase: fc.oneof(fc.constantFrom(...Phase.options), fc.constantFrom<Phase>('Stopping', 'Destroying')),
    close: mostly<'Closed' | 'Running' | 'Withdrawn'>('Closed', 'Running', 'Withdrawn'),
    osd: fc.record({ uuid: mostly('old', 'other'), up: mostly(false, true), in: mostly(false, true) }),
    safety: fc.record({
      listed: mostly(true, false),
      unreported: mostly(0, 1),
      drain: fc.record({
        moving: mostly<string[]>([], ['1.0']),
        stranded: mostly<string[]>([], ['1.0']),
        stale: mostly<string[]>([], ['1.0']),
      }),
    }),
    workload: fc.record({
      replicas: fc.constantFrom(0, 1),
      pods: mostly(0, 1),
      holder: fc.record({ name: mostly('op', 'x'), running: fc.boolean() }),
    }),
    suspend: mostly(false, true),
  });
  const outcomes = (await fc.sample(states, { seed: 1, numRuns: 20_000 })).map(
    ({ phase, close, suspend, ...change }) => ({
      ...change,
      phase,
      close,
      suspend,
      step: stepFor({ ...change, status: { phase, cryptClose: { state: close } }, cluster: cluster({ suspend }) }),
    }),
  );
  const [stops, destroys] = [
    outcomes.filter(({ step }) => step === 'scale 0'),
    outcomes.filter(({ step }) => step === 'destroy'),
  ];
  expect(Math.min(stops.length, destroys.length)).toBeGreaterThan(100);
  for (const state of [...stops, ...destroys]) {
    expect(state).toMatchObject({
      suspend: false,
      osd: { uuid: 'old', in: false },
      safety: { listed: true, unreported: 0, drain: drained },
      workload: { holder: { name: 'op' } },
    });
  }
  for (const state of destroys)
    expect(state).toMatchObject({
      phase: 'Destroying',
      close: 'Closed',
      osd: { up: false },
      workload: { replicas: 0, pods: 0 },
    });
});
