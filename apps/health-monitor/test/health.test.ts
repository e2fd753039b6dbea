import { type OsdOperation, type OsdRecord, statusFor } from '@spirula/api';
import { cluster, device, metadata, now, operation, osdNode, record } from '@spirula/api/fixtures';
import type { CephOsd, OsdMap } from '@spirula/ceph';
import { cephOsd, osdMap } from '@spirula/ceph/fixtures';
import { Pod } from '@spirula/kube';
import { type Policy, readSettings } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { withHealth } from '../src/health/conditions.ts';
import { FlapTracker } from '../src/health/flap-tracker.ts';
import { type Casualty, casualtiesOf, decideProposals } from '../src/health/replacements.ts';
import { type HealthFacts, troublesOf } from '../src/health/troubles.ts';

const time = now.getTime();
const down = { up: false, downSince: time };
const failed = { terminated: { exitCode: 1, reason: 'Error' } };
const podWith = (restartCount: number): Pod =>
  Pod.schema.parse({
    metadata: metadata('pod'),
    spec: { nodeName: 'n1' },
    status: { containerStatuses: [{ state: failed, lastState: {}, restartCount }] },
  });

interface Change extends Partial<HealthFacts> {
  osd?: Partial<CephOsd>;
  other?: Partial<CephOsd>;
  own?: Partial<OsdRecord>;
  restarts?: number;
  held?: boolean;
  ready?: boolean;
  /** The disks that the node still has. */
  disks?: string[];
}

/** osd.3 on sdb of n1, and osd.4, which is another tool's. */
function factsWith({
  osd: state,
  other,
  own,
  restarts = 0,
  held = false,
  ready = true,
  disks = ['sdb'],
  ...change
}: Change): HealthFacts {
  const osd = cephOsd(state);
  return {
    now: time,
    map: osdMap({ osds: [osd, cephOsd({ id: 4, uuid: 'other', ...other })] }),
    osds: [{ record: record(own), osd, held, node: 'n1', pods: [podWith(restarts)] }],
    hosts: [{ name: 'n1', labels: {}, ready, cordoned: false, taints: [] }],
    nodes: [
      osdNode({ inventory: disks.map((name) => device(name)), osds: [{ ...record(own), state: 'Up', in: true }] }),
    ],
    reservations: [],
    devices: [],
    flappers: [],
    before: [],
    ...change,
  };
}

const reservations = [
  { id: 3, uuid: 'old', upFrom: 5, owner: 'Update' as const, since: '', nooutUntil: '2027-01-01T00:00:00Z' },
];
const expecting = (days: number, name = 'MAKE_S-sdb'): Change => ({
  devices: [{ name, osds: [3], failsBy: time + days * 86_400_000 }],
});
const casualties = (change: Change): Casualty[] =>
  casualtiesOf(factsWith(change), cluster(), troublesOf(factsWith(change)));

test.each<[string, Change, string[], string]>([
  ['nothing', {}, [], 'none'],
  ['down, with no sign of why', { osd: down }, ['Down'], 'none'],
  ['down for an update', { osd: down, reservations }, [], 'none'],
  ['crashing on a new image', { osd: down, reservations, restarts: 2 }, ['CrashLooping'], 'it was stopped on purpose'],
  ['down for an operation', { osd: down, held: true, disks: [] }, [], 'none'],
  ['crashing', { osd: down, restarts: 2 }, ['Down', 'CrashLooping'], 'replace'],
  ['its disk gone', { osd: down, disks: [] }, ['Down', 'DiskMissing'], 'replace'],
  ['up, though its disk is not listed', { disks: [] }, ['DiskMissing'], 'none'],
  [
    'with another down',
    { osd: down, disks: [], other: down },
    ['Down', 'DiskMissing'],
    'osd.4 failed or went down too',
  ],
  [
    'with another out since a moment ago',
    { osd: down, disks: [], other: { ...down, in: false } },
    ['Down', 'DiskMissing'],
    'osd.4 failed or went down too',
  ],
  [
    'with another long out',
    { osd: down, disks: [], other: { up: false, in: false, downSince: 1 } },
    ['Down', 'DiskMissing'],
    'replace',
  ],
  ['on a lost node', { osd: down, restarts: 2, disks: [], ready: false }, ['Down', 'PodStuck'], 'none'],
  ['expected to fail', expecting(30), ['DiskFailing'], 'replace'],
  [
    'expected to fail, on a lost node',
    { ...expecting(30), ready: false },
    ['PodStuck', 'DiskFailing'],
    'n1 itself is down',
  ],
  ['expected to last', expecting(400), [], 'none'],
  ['a disk with another serial is expected to fail', expecting(30, 'MAKE_OTHER'), ['DiskFailing'], 'none'],
  ['flapping and full', { flappers: [3], osd: { fullness: 'nearfull' } }, ['Flapping', 'NearlyFull'], 'none'],
])('%s', (_, change, kinds, verdict) => {
  expect(troublesOf(factsWith(change)).map(({ kind }) => kind)).toEqual(kinds);
  const [casualty] = casualties(change);
  expect(casualty ? (casualty.doubt ?? 'replace') : 'none').toBe(verdict);
});

test('a lost metadata device is replaced, and not the data disk', () => {
  const own = { metadataDisk: { id: 'wwn:fast', path: '/dev/nvme0n1' } };
  expect(casualties({ osd: down, restarts: 2, own })[0]?.target).toEqual({
    node: 'n1',
    device: 'wwn:fast',
    uuids: ['old'],
  });
});

test('a proposal waits for the grace time, is approved only under On, and is not made again after a cancel', () => {
  const found = casualties({ osd: down, disks: [] });
  const made = (status: OsdOperation['status'] = {}): OsdOperation[] => [
    operation(status, { proposed: true }, { name: found[0]?.name }),
  ];
  const acts = (
    some: Casualty[],
    operations: OsdOperation[],
    autoReplace: Policy['autoReplace'],
    seconds = 600,
  ): string[] =>
    Object.entries(
      decideProposals(some, operations, { ...readSettings({}).policy, autoReplace }, time + seconds * 1000),
    ).flatMap(([act, all]: [string, unknown[]]) => all.map(() => act));
  expect(acts(found, [], 'On', 599)).toEqual([]);
  expect(acts(found, [], 'Off')).toEqual([]);
  const swapped = found.map((one) => ({ ...one, hasNewDisk: true }));
  expect(acts(swapped, [], 'On', 1)).toEqual(['make']);
  expect(acts(swapped, [operation({}, { proposed: true }, { name: found[0]?.name })], 'On', 599)).toEqual([]);
  expect(acts(found, [], 'Propose')).toEqual(['make']);
  expect(acts(found, made(), 'Propose')).toEqual([]);
  expect(acts(found, made(), 'On')).toEqual(['approve']);
  expect(acts(casualties({ osd: down, disks: [], other: down }), made(), 'On')).toEqual(['withdraw']);
  expect(acts(found, made({ phase: 'Cancelled' }), 'On')).toEqual([]);
  expect(acts([], made({ phase: 'Draining', osds: [] }), 'On')).toEqual([]);
});

test('an OSD that goes down three times in five minutes is flapping', async () => {
  const flappers = (...minutesAgo: number[]): Promise<number[]> => {
    const stateAt = (index: number): CephOsd =>
      cephOsd({ downAt: 100 - index * 10, downSince: time - (minutesAgo[index] ?? 99) * 60_000 });
    const oldMap = async (epoch: number): Promise<OsdMap> => osdMap({ osds: [stateAt((109 - epoch) / 10)] });
    return new FlapTracker().flappers({ oldMap }, [stateAt(0)], time);
  };
  expect([await flappers(1, 2, 4), await flappers(1, 2, 6), await flappers(1)]).toEqual([[3], [], []]);
});

test('OSDs that fell together cost one old map', async () => {
  const osds = [1, 2, 3].map((id) => cephOsd({ id, uuid: `u${id}`, downAt: 100, downSince: time }));
  const asked: number[] = [];
  const oldMap = async (epoch: number): Promise<OsdMap> => (asked.push(epoch), osdMap({ osds: [] }));
  expect(await new FlapTracker().flappers({ oldMap }, osds, time)).toEqual([]);
  expect(asked).toEqual([99]);
});

test('a wave of restarts costs no old map, and its third round is still found to flap', async () => {
  const tracker = new FlapTracker();
  const oldMap = (): Promise<OsdMap> => Promise.reject(new Error('An old map was asked for'));
  const after = (round: number): Promise<number[]> => {
    const osds = [1, 2, 3].map((id) => {
      const downAt = round * (100 + id);
      return cephOsd({ id, uuid: `u${id}`, downAt, upFrom: downAt + 9, downSince: round > 0 ? time : undefined });
    });
    return tracker.flappers({ oldMap }, osds, time);
  };
  expect([await after(0), await after(1), await after(2), await after(3)]).toEqual([[], [], [], [1, 2, 3]]);
});

test("the two writers of a cluster's conditions keep each other's", () => {
  const reconcileStatus = { state: 'Ready', reason: 'Settled', message: '' } as const;
  const conditions = withHealth(
    statusFor(reconcileStatus, {}, 1, now).conditions ?? [],
    troublesOf(factsWith({ osd: down })),
    1,
    now,
  );
  expect(conditions.filter(({ status }) => status === 'True').map(({ type }) => type)).toEqual(['Ready', 'OsdsDown']);
  expect(statusFor(reconcileStatus, { conditions }, 1, new Date()).conditions).toEqual(conditions);
});

test('the advice for a missing disk names it by its serial only if no other disk has that', () => {
  const adviceBeside = (serial: string): string | undefined => {
    const osds = [{ ...record(), state: 'Down' as const, in: true }];
    const nodes = [osdNode({ inventory: [device('sdc', { serial })], osds })];
    return troublesOf(factsWith({ osd: down, nodes })).find(({ kind }) => kind === 'DiskMissing')?.next;
  };
  expect(adviceBeside('another')).toBe('Run "spirula replace n1:S-sdb".');
  expect(adviceBeside('S-sdb')).toBe('Run "spirula replace n1:wwn:sdb".');
});

test('a disk is not missing while it may be one whose label has yet to be read', () => {
  const kindsWith = (signature?: string): string[] => {
    const nodes = [osdNode({ inventory: [device('vdb', { id: 'path:pci-1,attachment=vdb.2', signature })] })];
    const own = { disk: { id: 'path:pci-1,attachment=vdc.1', path: '/dev/vdc' } };
    return troublesOf(factsWith({ own, nodes })).map(({ kind }) => kind);
  };
  expect([kindsWith('ceph_bluestore'), kindsWith()]).toEqual([[], ['DiskMissing']]);
});
