import type { Failure, OsdNodeStatus } from '@spirula/api';
import { device, now, osdNode, record } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { decide } from '../src/decide.ts';
import type { Step } from '../src/steps.ts';
import { type Change, destroyed, factsFor } from './helpers.ts';

const old = device('sdb', { signature: 'ceph_bluestore' });
const stranger = device('sdb', { id: 'wwn:other', serial: 'S-other', signature: 'ceph_bluestore' });

function stepWith(node: OsdNodeStatus, change: Change = {}): Step {
  const swap: Change = { workload: { readyForSwap: true }, osd: destroyed, status: { phase: 'ReadyForSwap' } };
  return decide(
    factsFor({
      ...swap,
      ...change,
      targetOsd: { disk: record().disk, ...change.targetOsd },
      seen: { node: osdNode(node) },
    }),
  );
}

test('the wait names the old disk by its present path, and says when it has gone', () => {
  expect(stepWith({ inventory: [{ ...old, name: 'sdf', path: '/dev/sdf' }, stranger] })).toMatchObject({
    reconcileStatus: { message: 'Swap /dev/sdf (serial S-sdb) on n1 for a blank disk.' },
  });
  expect(stepWith({ inventory: [stranger] })).toMatchObject({
    reconcileStatus: {
      message: 'Put a blank disk into n1. There is nothing to pull: the disk S-sdb has already gone.',
    },
  });
});

test.each<[string, Change]>([
  ['ReadyForSwap', { status: { phase: 'Destroying' } }],
  ['Provisioning', { workload: { record: record({ uuid: 'new' }), replicas: 1 }, osd: { uuid: 'new' } }],
  [
    'Completed',
    {
      status: { phase: 'Provisioning' },
      workload: { record: record({ uuid: 'new' }), replicas: 1 },
      osd: { uuid: 'new', up: true, in: true },
    },
  ],
])('the step %s, which is kept, has the serial and no path', (phase, change) => {
  expect(stepWith({ inventory: [old] }, change)).toMatchObject({
    phase,
    message: expect.stringMatching(/^[^/]* the disk S-sdb\b[^/]*$/),
  });
});

test.each<[string, Change, string, RegExp]>([
  ['ceph-volume said: (5) Input/output error', {}, 'NewDiskFailed', /^Put in another/],
  [
    'ceph-volume said: (5) Input/output error',
    { targetOsd: { metadataDisk: device('fast') } },
    'NewDiskFailed',
    /or its metadata device/,
  ],
  ['lvcreate said: insufficient free space', {}, 'PrepareFailed', /^No I\/O error/],
])('a new disk is blamed only for an I/O error: %s', (message, change, reason, next) => {
  const failure: Failure = {
    disk: device('sdc'),
    kind: 'Failed',
    message,
    at: now.toISOString(),
    count: 1,
    dirty: false,
    osds: [{ uuid: 'try', keptId: 3 }],
  };
  const wipe = { state: 'Done', at: now.toISOString(), count: 1 } as const;
  const node = { failures: [failure], inventory: [device('sdc', { name: 'sdg', path: '/dev/sdg' })] };
  expect(stepWith(node, { targetOsd: { ...change.targetOsd, wipe } })).toMatchObject({
    reconcileStatus: { reason, message: expect.stringContaining('/dev/sdg'), next: expect.stringMatching(next) },
  });
});

test.each<[string, string, Change['targetOsd'], string | undefined]>([
  ['an I/O error of its one disk', 'EIO: i/o error, write', {}, 'If /dev/sdb (serial S-sdb) is dying, pull it.'],
  ['another cause', 'Device or resource busy', {}, undefined],
  [
    'an I/O error that may be of a shared metadata device',
    'EIO: i/o error, write',
    { metadataDisk: device('fast') },
    undefined,
  ],
])('after a wipe that failed with %s', (_, message, targetOsd, advice) => {
  const wipe = { state: 'Failed', message, at: now.toISOString(), count: 1 } as const;
  const change: Change = {
    spec: { action: 'Remove' },
    status: { phase: 'Wiping' },
    workload: {},
    weight: 0,
    targetOsd: { ...targetOsd, wipe },
  };
  const step = stepWith({ inventory: [old] }, change);
  expect(step).toMatchObject({ reconcileStatus: { reason: 'WipeFailed' } });
  expect(/If .* pull it\./.exec(JSON.stringify(step))?.[0]).toBe(advice);
});
