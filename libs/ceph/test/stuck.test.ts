import { expect, test } from 'vitest';
import { blocksCleaning, blocksRecovery, neverActive, neverClean, neverRecovered } from '../src/index.ts';
import { pg } from './fixtures.ts';

test.each<[state: string, fix: string | undefined, holdsRecovery: boolean]>([
  ['active+clean+inconsistent', 'ceph pg repair 1.0', false],
  ['active+clean+scrubbing+deep+inconsistent', 'ceph pg repair 1.0', false],
  ['active+clean+inconsistent+failed_repair', 'Restore or delete', false],
  ['active+clean+snaptrim_error', 'ceph pg repeer 1.0', false],
  ['active+remapped+backfill_toofull', 'Add disks', false],
  ['active+undersized+degraded+remapped+backfill_toofull', 'Add disks', true],
  ['active+recovery_toofull+degraded', 'Add disks', true],
  ['active+recovery_unfound+degraded', 'ceph pg 1.0 list_unfound', true],
  ['active+backfill_unfound+degraded+remapped', 'ceph pg 1.0 list_unfound', true],
  ['remapped+incomplete', 'ceph pg 1.0 query', true],
  ['down', 'down_osds_we_would_probe', true],
  ['active+clean+scrubbing+deep+inconsistent+repair', undefined, false],
  ['active+recovering+degraded', undefined, false],
  ['peering', undefined, false],
])('a PG that is %s', (state, fix, holdsRecovery) => {
  const reconcileStatus = { state: 'Stalled', message: expect.stringContaining('It waits: PG 1.0 is') };
  const stalled = { ...reconcileStatus, reason: 'PgStuck', next: expect.stringContaining(fix ?? '') };
  const expected = fix === undefined ? undefined : stalled;
  expect(neverClean([pg({ state })], 'It waits')).toEqual(expected);
  expect(neverRecovered([pg({ state })], 'It waits')).toEqual(holdsRecovery ? expected : undefined);
  expect([blocksCleaning(state), blocksRecovery(state)]).toEqual([fix !== undefined, holdsRecovery]);
});

test('unfound objects count before the state says so', () => {
  const unfound = pg({ state: 'active+recovering+degraded', sum: { num_objects_unfound: 1 } });
  expect(neverRecovered([unfound], 'It waits')?.next).toContain('list_unfound');
});

test('the worst fault is named, in the same words whatever the order of the PGs', () => {
  const pgs = [
    pg({ state: 'active+clean+inconsistent' }),
    ...['1.2', '1.1'].map((pgid) => pg({ pgid, state: 'down' })),
  ];
  expect(neverClean(pgs, 'It waits')?.message).toBe('It waits: PGs 1.1, 1.2 are down.');
});

test('an OSD that has restarted is held only by its own PGs that are not active', () => {
  const pgs = [pg({ state: 'incomplete' }), pg({ state: 'active+recovery_unfound+degraded', acting: [3, 4, 5] })];
  expect([0, 3].map((osd) => neverActive(pgs, [osd], 'It waits')?.reason)).toEqual(['PgStuck', undefined]);
});
