import { rookLabels } from '@spirula/api';
import { device, metadata, now, operation, record } from '@spirula/api/fixtures';
import { pgDump } from '@spirula/ceph/fixtures';
import type { Host } from '@spirula/disks';
import { Claim, Deployment, type RookOsd, rookOsdOf } from '@spirula/kube';
import { cephOsd, deploymentFor, scopeFor } from '@spirula/osd-workloads/fixtures';
import { templateOf } from '@spirula/preflight';
import { expect, test } from 'vitest';
import { recordFromRook } from '../src/from-rook.ts';
import { decideHandover, type HandoverFacts, type Mover, type Side } from '../src/move/decide.ts';
import { rookDeployment } from '../src/to-rook.ts';

const host: Host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
const running: Side = { deployment: deploymentFor(record()), mark: 'own', pods: 1 };
const stopped: Side = { deployment: deploymentFor(record(), 0), mark: 'own', pods: 0 };
const none: Side = { pods: 0 };
const reservation = { id: 3, uuid: 'old', upFrom: 5, owner: { operation: 'op' }, since: now.toISOString() };
const down = cephOsd({ up: false });
const claimed = { reason: 'ClaimedByRook', message: '' };
const asking = (action: 'Adopt' | 'Release', cancel = false): Partial<HandoverFacts> => ({
  operation: operation({}, { action, cancel, target: { node: 'n1' } }),
});
const cancelled = asking('Adopt', true);

test.each<[string, Partial<Mover>, Partial<HandoverFacts>, string]>([
  ['fences first', { from: { ...running, mark: undefined } }, {}, 'mark'],
  ['makes a reservation', {}, {}, 'formWave'],
  ['begins no wave once Rook claims the node again', {}, { claimed }, 'ClaimedByRook'],
  ['does not move an OSD that is down', { osd: down }, {}, 'OsdDown'],
  ['asks again before the stop', { reservation }, {}, 'stop'],
  ['waits for the old pod, in any phase', { reservation, from: { ...stopped, pods: 1 }, osd: down }, {}, 'PodRunning'],
  ['waits until Ceph sees it down', { reservation, from: stopped }, {}, 'markDown'],
  ['starts the new one', { reservation, from: stopped, osd: down }, {}, 'start'],
  ['keeps the old Deployment while it is down', { reservation, from: stopped, to: running, osd: down }, {}, 'Starting'],
  [
    'and while its PGs peer',
    { reservation, from: stopped, to: running },
    { pgs: pgDump({ acting: [3], state: 'peering' }) },
    'Starting',
  ],
  [
    'but stalls at one that is down',
    { reservation, from: stopped, to: running },
    { pgs: pgDump({ acting: [3], state: 'down' }) },
    'PgStuck',
  ],
  [
    'says why it does not start',
    { reservation, from: stopped, to: { ...running, trouble: 'no' }, osd: down },
    {},
    'OsdNotStarting',
  ],
  ['stops the old one again if something started it', { reservation, to: running }, {}, 'scaleDown'],
  ['then deletes the old one', { reservation, from: stopped, to: running }, {}, 'finish'],
  ['lets go of it', { from: none, to: running }, {}, 'unmark'],
  ['releases its reservation', { reservation, from: none, to: { ...running, mark: undefined } }, {}, 'leave'],
  ['ends', { from: none, to: { ...running, mark: undefined } }, {}, 'Completed'],
  [
    'a cancel deletes a new Deployment that is not up',
    { reservation, from: stopped, to: running, osd: down },
    cancelled,
    'undoStart',
  ],
  [
    'a cancel waits for its pod to go',
    { reservation, from: stopped, to: { pods: 1 }, osd: down },
    cancelled,
    'PodRunning',
  ],
  ['a cancel then starts the old one', { reservation, from: stopped, osd: down }, cancelled, 'undoStop'],
  ['a cancel does not stop one that is up', { reservation, from: stopped, to: running }, cancelled, 'finish'],
  ["a cancel leaves another's fence", { from: { ...running, mark: 'other' } }, cancelled, 'Cancelled'],
  ['a release gives way to a replacement', { from: { ...running, mark: 'other' } }, asking('Release'), 'Held'],
  ["a release stays fenced until Rook's spec has it", { from: none, to: running }, asking('Release'), 'AwaitingRook'],
  ['and is unfenced then', { from: none, to: running }, { ...asking('Release'), claimed }, 'unmark'],
])('%s', (_, mover, change, expected) => {
  const movers = [{ id: 3, move: { ...record(), image: 'ceph' }, osd: cephOsd(), from: running, to: none, ...mover }];
  const facts = {
    now: now.getTime(),
    operation: operation(),
    ...asking('Adopt'),
    movers,
    restartSeconds: 600,
    pgs: pgDump({}),
    ...change,
  };
  const step = decideHandover(facts);
  expect(step.kind === 'wait' ? step.reconcileStatus.reason : step.kind === 'enter' ? step.phase : step.kind).toBe(
    expected,
  );
});

test.each([
  ['active+clean', { kind: 'finish', movers: [{ id: 3 }, { id: 4 }] }],
  ['peering', { kind: 'wait', reconcileStatus: { reason: 'Starting' } }],
])('a wave ends together, when the PG of its second OSD is %s', (state, expected) => {
  const movers = [3, 4].map((id) => ({
    id,
    move: { ...record({ id }), image: 'ceph' },
    osd: cephOsd({ id }),
    reservation: { ...reservation, id },
    from: stopped,
    to: running,
  }));
  const pgs = pgDump({ acting: [3] }, { pgid: '1.1', acting: [4], state });
  const facts = { now: now.getTime(), operation: operation(), ...asking('Adopt'), movers, restartSeconds: 600, pgs };
  expect(decideHandover(facts)).toMatchObject(expected);
});

const raw = record({ mode: 'raw', encrypted: false, location: 'root=default host=n1 rack=a' });

/** Rook's Deployment for osd.3, as a release writes it. */
function rooks(osd = raw): RookOsd {
  const manifest = rookDeployment(scopeFor(), osd, 'o', [device('sdq', { id: 'wwn:sdb' })]);
  const stored = JSON.stringify({ ...manifest, metadata: { ...metadata('d'), ...manifest.metadata }, status: {} });
  return rookOsdOf(Deployment.schema.parse(JSON.parse(stored)));
}

test('the pod of an OSD that has no device class can be checked before its release', () => {
  const { labels } = templateOf(rookDeployment(scopeFor(), { ...raw, deviceClass: undefined }, 'o', [])).metadata;
  expect(labels).toMatchObject({ 'ceph-osd-id': '3' });
  expect(labels).not.toHaveProperty('device-class');
});

test("what is released reads back the same, with the disk's present name", () => {
  const { disk: _, ...kept } = raw;
  expect(recordFromRook(rooks(), 'fsid', host, [])).toEqual(kept);
  expect(rooks().env.ROOK_BLOCK_PATH).toBe('/dev/sdq');
});

const claim = (name: string, own: Record<string, string>): Claim =>
  Claim.schema.parse({ metadata: metadata(name, { labels: own }), spec: { resources: {} }, status: {} });

test("an adopted member keeps Rook's claims", () => {
  const ofRook = (role: string, index: number): Claim =>
    claim(`s-${role}-${index}abcde`, {
      [rookLabels.setIndex]: String(index),
      [rookLabels.claimId]: `s-${role}-${index}`,
    });
  const claims = { data: 's-data-1abcde', metadata: 's-metadata-1abcde' };
  const rook = rooks(record({ mode: 'raw', deviceSet: 's', claims }));
  const adopted = recordFromRook(rook, 'fsid', host, [
    ofRook('metadata', 11),
    ofRook('data', 1),
    ofRook('metadata', 1),
  ]);
  expect(adopted).toMatchObject({ claims, setIndex: 1 });
});
