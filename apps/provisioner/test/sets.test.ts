import { annotations, type Attempt, reconciling } from '@spirula/api';
import { metadata, now, record } from '@spirula/api/fixtures';
import { Claim } from '@spirula/kube';
import { claimLabels } from '@spirula/osd-workloads';
import { cephOsd, deploymentFor, job, mapOf, scopeFor } from '@spirula/osd-workloads/fixtures';
import { expect, test } from 'vitest';
import { decideMember, type MemberFacts } from '../src/sets/decide.ts';
import { decideGrowth, type GrowthFacts } from '../src/sets/growth/decide.ts';
import { membersOf } from '../src/sets/members.ts';

const spec = { volumeMode: 'Block', resources: { requests: { storage: '10Gi' } } };
const scope = scopeFor({
  storage: { storageClassDeviceSets: [{ name: 's', count: 1, portable: true, volumeClaimTemplates: [{ spec }] }] },
});
const member = { set: scope.settings.storage.deviceSets[0], setName: 's', index: 0, names: { data: 'main.s.data.0' } };
const claim = (storage = '10Gi', more = {}): Claim =>
  Claim.schema.parse({
    metadata: metadata('main.s.data.0', more),
    spec: { ...spec, resources: { requests: { storage } } },
    status: {},
  });
const attempt: Attempt = {
  uuid: 'try',
  undo: ['first'],
  roles: ['data'],
  encrypted: false,
  job: 'job',
  generation: 1,
  count: 1,
};
const ended = (state: 'Prepared' | 'Refused' | 'Failed'): Attempt => ({
  ...attempt,
  outcome: { state, at: new Date(0).toISOString() },
});
const made = mapOf(cephOsd({ uuid: 'try', fresh: true, up: false }));
const host = { name: 'n1', labels: { 'topology.kubernetes.io/zone': 'a' }, ready: true, cordoned: false, taints: [] };
const osd = { record: record(), ceph: cephOsd(), deployment: deploymentFor(record()) };
const held = { ...osd, ceph: cephOsd({ uuid: '0', destroyed: true }), heldBy: 'op' };
const kept = { ...held, deployment: deploymentFor(record(), 0, { [annotations.readyForSwap]: 'true' }) };

test.each<[string, Partial<MemberFacts>, object]>([
  ['gets no claim while the remover deletes its old ones', { claims: {}, kept: held }, { kind: 'settle' }],
  ['nor when it has just been removed', { claims: {}, listed: true }, { kind: 'settle' }],
  ['takes a kept id, and stays encrypted', { kept }, { attempt: { keptId: 3, encrypted: true } }],
  [
    'leaves a kept id for the remover to free',
    { attempt: { ...ended('Failed'), keptId: 3 }, map: made },
    { kind: 'settle' },
  ],
  ['gets its claim', { claims: {} }, { kind: 'createClaim', role: 'data' }],
  ['notes the uuid before any Job exists', {}, { kind: 'note', attempt: { uuid: 'new', undo: [] } }],
  [
    'gets no OSD in a set that has claims of Rook',
    { ofSet: { hasRooksClaims: true, homeless: [] } },
    { reconcileStatus: { reason: 'ClaimedByRook' } },
  ],
  [
    'nor in one that has an OSD without its claims',
    { ofSet: { hasRooksClaims: false, homeless: [4] } },
    { reconcileStatus: { reason: 'OsdLost' } },
  ],
  ['then gets its Job', { attempt }, { kind: 'createJob' }],
  ['but not a second time', { attempt: { ...attempt, started: true } }, { attempt: { outcome: { state: 'Failed' } } }],
  [
    'counts a Job without a result as failed',
    { attempt, job: { state: 'Ended', job, succeeded: true, message: '' } },
    { attempt: { outcome: { state: 'Failed' } } },
  ],
  ['frees the id of a failed attempt', { attempt: ended('Failed'), map: made }, { kind: 'purgeNew', id: 3 }],
  [
    'then tries again, undoing every earlier uuid',
    { attempt: ended('Failed') },
    { attempt: { uuid: 'new', undo: ['first', 'try'], count: 2 } },
  ],
  [
    'does not retry a volume that is not free',
    { attempt: ended('Refused') },
    { reconcileStatus: { reason: 'PrepareRefused' } },
  ],
  [
    'is its own CRUSH host if portable, and stays in its zone',
    { attempt: ended('Prepared'), map: made, host },
    { record: { location: 'root=default host=main-s-data-0 zone=a', hostname: undefined, topology: { value: 'a' } } },
  ],
  [
    'expands a claim that is smaller than its template',
    { osd, claims: { data: claim('5Gi') } },
    { kind: 'expand', storage: '10Gi' },
  ],
  ['never shrinks one', { osd, claims: { data: claim('20Gi') } }, { kind: 'settle' }],
  ['keeps running when its set is gone', { osd, set: undefined }, { kind: 'settle', reconcileStatus: undefined }],
])('a member %s', (_, change, step) => {
  const facts = {
    ...member,
    now,
    scope,
    map: mapOf(),
    claims: { data: claim() },
    job: { state: 'Absent' as const },
    newUuid: () => 'new',
    ...change,
  };
  expect(decideMember(facts)).toMatchObject(step);
});

test.each<[string, number[], number[], (number | string)[]]>([
  ['keeps a surplus, which gets nothing new', [0, 7], [], [0, 'surplus 7']],
  ['does not refill the index of a removed OSD while it has its count', [7], [], [7]],
  ['keeps the index of an OSD whose claim is being replaced', [], [7], [7]],
  ['fills the lowest index otherwise', [], [], [0]],
])('a set of one %s', (_, existing, kept, members) => {
  const claims = existing.map((index) =>
    claim('10Gi', { name: `main.s.data.${index}`, labels: claimLabels('main', { ...member, index }, 'data') }),
  );
  const records = kept.map((index) => record({ deviceSet: 's', claims: { data: `main.s.data.${index}` } }));
  expect(membersOf(scope, claims, records).map(({ index, set }) => (set ? index : `surplus ${index}`))).toEqual(
    members,
  );
});

test('a set passes over a claim that a removal kept', () => {
  const kept = claim('10Gi', {
    labels: claimLabels('main', member, 'data'),
    annotations: { [annotations.removed]: 'old' },
  });
  expect(membersOf(scope, [kept]).map(({ index }) => index)).toEqual([1]);
});

const reservation = { id: 3, uuid: 'old', upFrom: 5, owner: 'ClaimGrowth' as const, since: '' };
const blocked = { blocker: reconciling('No', '', '') };
const unchanged = { now: [2 ** 40], atStart: [2 ** 40] };
const weighing = (crushWeight: number): Partial<GrowthFacts> => ({
  sizes: unchanged,
  updatesWeight: true,
  crushWeight,
});
test.each<[string, Partial<GrowthFacts>, string]>([
  ['has its next pod checked first', { start: undefined }, 'ask'],
  ['keeps running if that pod would not start', { start: blocked }, 'wait'],
  ['and gives its reservation back', { start: blocked, own: reservation }, 'release'],
  ['makes a reservation first, whatever Ceph says', { stop: {} }, 'reserve'],
  ["waits for another OSD's turn to end", { active: [{ ...reservation, id: 4, uuid: 'other' }], stop: {} }, 'wait'],
  ['leaves the reservation of an update alone', { own: { ...reservation, owner: 'Update' }, stop: {} }, 'done'],
  ['asks whether it may stop', { own: reservation }, 'ask'],
  ['waits for ok-to-stop', { own: reservation, stop: blocked }, 'wait'],
  ['restarts', { own: reservation, stop: {} }, 'restart'],
  ['needs no reservation if it is down', { osd: cephOsd({ up: false }) }, 'restart'],
  ['keeps its reservation until it has booted again', { sizes: unchanged, own: reservation }, 'wait'],
  ['then leaves it', { sizes: unchanged, own: reservation, osd: cephOsd({ upFrom: 9 }) }, 'release'],
  ['gets the weight of its size if the spec allows', weighing(0.9), 'raiseWeight'],
  ['but not for less than 1%', weighing(0.995), 'done'],
  ['nor if its weight is zero', weighing(0), 'done'],
  ['nor by default', { ...weighing(0.9), updatesWeight: false }, 'done'],
])('an OSD whose claim grew %s', (_, change, kind) => {
  const facts = { osd: cephOsd(), sizes: { now: [2], atStart: [1] }, active: [], start: {}, ...change };
  expect(decideGrowth(facts).kind).toBe(kind);
});

test("an adopted member keeps Rook's names for its claims, also while it is replaced", () => {
  const claims = { data: 's-data-1abcde', metadata: 's-metadata-1abcde' };
  const adopted = record({ mode: 'raw', deviceSet: 's', setIndex: 1, claims });
  const spec = { volumeMode: 'Block', resources: { requests: { storage: '6Gi' } } };
  const scope = scopeFor({
    storage: { storageClassDeviceSets: [{ name: 's', count: 1, volumeClaimTemplates: [{ spec }] }] },
  });
  const labelled = Claim.schema.parse({
    metadata: metadata(claims.data, { labels: claimLabels('main', { setName: 's', index: 1 }, 'data') }),
    spec: { resources: {} },
    status: {},
  });
  expect(membersOf(scope, [labelled])).toMatchObject([{ index: 1, set: { name: 's' }, names: { data: claims.data } }]);
  expect(membersOf(scope, [], [adopted])).toMatchObject([{ index: 1, keptId: 3, names: { data: claims.data } }]);
});
