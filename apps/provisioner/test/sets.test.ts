import { annotations, type Attempt } from '@spirula/api';
import { metadata, now, record } from '@spirula/api/fixtures';
import { Claim } from '@spirula/kube';
import { expect, test } from 'vitest';
import { decideMember, type MemberFacts } from '../src/sets/decide.ts';
import { decideGrowth, type GrowthFacts } from '../src/sets/growth.ts';
import { claimLabels, membersOf } from '../src/sets/members.ts';
import { cephOsd, deploymentFor, job, mapOf, scopeFor } from './helpers.ts';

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
test.each<[string, Partial<GrowthFacts>, string]>([
  ['makes a reservation first, whatever Ceph says', { okToStop: true }, 'take'],
  [
    "waits for another OSD's turn to end",
    { reservations: [{ ...reservation, id: 4, uuid: 'other' }], okToStop: true },
    'wait',
  ],
  ['waits for ok-to-stop', { reservations: [reservation] }, 'wait'],
  ['restarts', { reservations: [reservation], okToStop: true }, 'restart'],
  ['needs no reservation if it is down', { osd: cephOsd({ up: false }) }, 'restart'],
  ['keeps its reservation until it has booted again', { grown: false, reservations: [reservation] }, 'wait'],
  ['then leaves it', { grown: false, reservations: [reservation], osd: cephOsd({ upFrom: 9 }) }, 'leave'],
])('an OSD whose claim grew %s', (_, change, kind) => {
  expect(decideGrowth({ osd: cephOsd(), grown: true, reservations: [], okToStop: false, ...change }).kind).toBe(kind);
});
