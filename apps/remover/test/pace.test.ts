import type { OsdOperationStatus } from '@spirula/api';
import { cluster, now } from '@spirula/api/fixtures';
import { cephOsd, pg, type PgChange } from '@spirula/ceph/fixtures';
import { readSettings } from '@spirula/storage-spec';
import { describe, expect, test } from 'vitest';
import { type Change, type Row, running, stepFor } from './helpers.ts';

const check = (_: string, change: Change, step: string): void => expect(stepFor(change)).toBe(step);

const all = ['1.0', '1.1', '1.2'];
const on3 = all.map((pgid): PgChange => ({ pgid, acting: [0, 1, 3] }));
const arrived = (count: number): PgChange[] => on3.map((pg, index) => (index < count ? { pgid: pg.pgid } : pg));
const placedOn = (...osds: number[]): Map<string, { raw: number[]; up: number[] }> =>
  new Map(all.map((pgid) => [pgid, { raw: osds, up: osds }]));
const placements = { now: placedOn(0, 1, 2), before: placedOn(0, 1, 3), pgs: [] };
const flagged = { flags: ['norebalance'] };
const parked = { up: true, in: true, reweight: 2 ** -16 };

const draining = (status: OsdOperationStatus, more: Change = {}): Change => ({
  ...running,
  osd: { up: true, in: true },
  targetOsd: { outEpoch: undefined },
  spec: { pace: 2 },
  pgs: on3,
  status: { phase: 'Draining', ...status },
  ...more,
});
const pinning = (status: OsdOperationStatus = {}, more: Change = {}): Change =>
  draining({ steering: 'Pinning', holdsBackfill: true, ...status }, { map: flagged, osd: parked, placements, ...more });
const pinned = (left: string[], more: Change = {}): Change =>
  draining(
    { steering: 'Pinned', pinned: all },
    { osd: parked, map: { pgUpmaps: new Map(left.map((pgid) => [pgid, [0, 1, 3]])) }, ...more },
  );
/** The PGs as they are reported while they peer, some seconds after the OSD was parked. */
const peering = (state: string, acting: number[], seconds = 1): Change => {
  const pgs = all.map((pgid) => ({ pgid, state, acting, up: [0, 1, 2] }));
  const steeredAt = new Date(now.getTime() - seconds * 1000).toISOString();
  return pinning({ steeredAt }, { pgs, placements: { ...placements, pgs } });
};
const closed = readSettings({ policy: { windows: ['03:07-03:08'] } });

describe('a drain with a limit', () => {
  test.each<Row>([
    ['records that it is about to pin PGs', draining({}), 'record osds,steering,steeredAt,pinned'],
    ['records the flag before it sets it', draining({ steering: 'Pinning' }), 'record holdsBackfill'],
    [
      'sets the flag before any weight changes',
      draining({ steering: 'Pinning', holdsBackfill: true }),
      'holdBackfill true',
    ],
    ['then parks the OSD', pinning({}, { osd: { up: true, in: true } }), 'reweight 3=0.00002'],
    ['by its CRUSH weight if it is removed', pinning({}, { spec: { action: 'Remove', pace: 2 } }), 'weigh 3=0.00002'],
    ['and pins its PGs', pinning(), 'setPgUpmaps 1.0,1.1,1.2'],
    [
      'but none that something else is moving',
      pinning(
        {},
        {
          pgs: all.map((pgid) => ({ pgid, acting: [0, 1, 4] })),
          placements: { ...placements, before: placements.now },
        },
      ),
      'record steering,pinning',
    ],
    ['waits for a PG that is peering, so as to pin it too', peering('remapped+peering', [0, 1, 3]), 'wait Peering'],
    ['also before the PG has asked for its old OSDs', peering('peering', [0, 1, 2]), 'wait Peering'],
    ['and while it waits for them', peering('remapped', [0, 1, 2]), 'wait Peering'],
    ['but not for more than a minute', peering('peering', [0, 1, 2], 61), 'record steering,pinning'],
    [
      "pins no PG that has someone else's entry",
      pinning({}, { map: { ...flagged, pgUpmaps: new Map([['1.0', [0, 1, 3]]]) } }),
      'setPgUpmaps 1.1,1.2',
    ],
    [
      'sends again only the entries that were never confirmed',
      pinning({ pinned: all, pinning: ['1.2'] }),
      'setPgUpmaps 1.2',
    ],
    [
      'pins a PG that only the balancer has put there',
      pinning({}, { placements: { ...placements, now: placements.before } }),
      'setPgUpmaps 1.0,1.1,1.2',
    ],
    [
      "and then removes the balancer's entry",
      pinning(
        { pinned: all },
        { map: { ...flagged, pgUpmaps: new Map([['1.0', [0, 1, 3]]]), redirects: new Map([['1.0', [[2, 3]]]]) } },
      ),
      'dropRedirects 1.0',
    ],
    ['gives the flag up after ten minutes', pinning({ steeredAt: '2000-01-01T00:00:00Z' }), 'holdBackfill false'],
    ['and while automation is paused', pinning({}, { cluster: cluster({ suspend: true }) }), 'holdBackfill false'],
    ['unsets the flag as soon as they are pinned', pinning({ steering: 'Pinned' }), 'holdBackfill false'],
    [
      "but leaves someone else's flag",
      pinned(all, { map: { ...flagged, pgUpmaps: new Map([['1.2', [0, 1, 3]]]) } }),
      'removePgUpmaps 1.2',
    ],
    ['unpins as many PGs as may move', pinned(all), 'removePgUpmaps 1.0,1.1'],
    [
      'counts a PG that has not reported since',
      pinned(['1.2'], { pgs: on3.map((pg) => ({ ...pg, reported_epoch: 1 })) }),
      'wait Pacing',
    ],
    ['unpins another as one arrives', pinned(['1.2'], { pgs: arrived(2) }), 'removePgUpmaps 1.2'],
    [
      'and at last takes the OSD out, without Ceph remembering its weight',
      pinned([], { pgs: arrived(3) }),
      'reweight 3=0',
    ],
    ['does not hold back the recovery from a dead disk', draining({}, { osd: { in: true } }), 'mark 3 out'],
    ['does not begin outside a window', draining({}, { spec: {}, settings: closed }), 'wait OutsideWindow'],
    ['nor go on there', pinned(all, { settings: closed }), 'wait OutsideWindow'],
    ['unless it is told to', draining({}, { spec: { anyTime: true }, settings: closed }), 'mark 3 out'],
    [
      'takes a window that cannot be read as closed',
      draining({}, { settings: readSettings({ policy: { windows: ['soon'] } }) }),
      'stall InvalidSpec',
    ],
    [
      'gives the weight back when it is cancelled',
      pinned(all, { status: { phase: 'Cancelling', cryptClose: undefined } }),
      'reweight 3=1',
    ],
    ['unsets the flag when it has failed', pinning({ phase: 'Failed' }), 'holdBackfill false'],
  ])('%s', check);
});

describe('a pause', () => {
  const spec = { paused: true };
  test.each<Row>([
    [
      'pins the PGs of an OSD that is out',
      draining({}, { spec, osd: { up: true } }),
      'record osds,steering,steeredAt,pinned',
    ],
    ['and then holds no flag', pinned(all, { spec }), 'wait Paused'],
    ['changes nothing before the drain has begun', draining({}, { spec }), 'wait Paused'],
    ['holds no recovery', draining({}, { spec, osd: {} }), 'wait Paused'],
    ['ends with the OSD going out again', pinned(all, { spec: {} }), 'reweight 3=0'],
    [
      'that release 0.1.0 made loses its flag',
      draining({ holdsBackfill: true }, { spec, map: flagged }),
      'holdBackfill false',
    ],
    ['and the balancer that it stopped is started', draining({ holdsBalancer: true }), 'startBalancer'],
  ])('%s', check);
});

describe('a copy', () => {
  const spec = { action: 'CopyAndRemove', with: { node: 'n1', device: 'spare' } } as const;
  const asked = { usage: new Map() };
  const copy = { successors: [{ id: 2, uuid: 'uuid-2', weight: 2 }] };
  const underWay = (more: Change = {}): Change =>
    pinned(all, { spec, asked, status: { phase: 'Draining', steering: 'Pinned', pinned: all, copy }, ...more });
  const others = [0, 1].map((id) => cephOsd({ id, uuid: `uuid-${id}` }));
  const pgUpmaps = new Map(all.map((pgid) => [pgid, [0, 1, 2]]));
  test.each<Row>([
    ['waits for its new OSD', draining({}, { spec, asked }), 'wait WaitingForSuccessor'],
    ['and for an old one that is only rebooting', draining({}, { spec, osd: { in: true } }), 'stall OsdDown'],
    ['but drains one that Ceph has given up', draining({}, { spec, osd: {} }), 'enter Draining'],
    ['sends every PG straight to the new OSD', underWay(), 'setPgUpmaps 1.0,1.1,1.2'],
    ['or as many as its pace allows', underWay({ spec: { ...spec, pace: 1 } }), 'setPgUpmaps 1.0'],
    [
      'waits for a new OSD that is down',
      underWay({
        map: {
          osds: [...others, cephOsd({ id: 2, uuid: 'uuid-2', up: false }), cephOsd({ id: 3, uuid: 'old', ...parked })],
        },
      }),
      'stall OsdDown',
    ],
    ['changes no weight before they have arrived', underWay({ map: { pgUpmaps } }), 'wait Pacing'],
    ['and then hands the weight over', underWay({ map: { pgUpmaps }, pgs: arrived(3) }), 'record steering,steeredAt'],
    [
      'and keeps the PGs where they are',
      draining(
        { steering: 'Redirecting', holdsBackfill: true, copy, pinned: ['1.0'] },
        {
          spec,
          weight: 0,
          osd: { up: true },
          pgs: arrived(3),
          map: { ...flagged, pgUpmaps },
          placements: { now: placedOn(0, 1, 7), before: placedOn(0, 1, 3), pgs: arrived(3).map(pg) },
        },
      ),
      'redirect 1.0:7,2,1.1:7,2,1.2:7,2',
    ],
  ])('%s', check);
});
