import { reconciling, stalled } from '@spirula/api';
import { metadata, now } from '@spirula/api/fixtures';
import type { CephOsd } from '@spirula/ceph';
import { cephOsd, osdMap } from '@spirula/ceph/fixtures';
import type { DisruptionReservation } from '@spirula/disruptions';
import { Pod } from '@spirula/kube';
import { expect, test } from 'vitest';
import { type BudgetFacts, closedBecause, drainSteps, exempt, isCordoned } from '../src/budget/decide.ts';
import { planNoout } from '../src/budget/noout.ts';
import { budgetStatus } from '../src/budget/report.ts';
import { decideReservations } from '../src/budget/reservations.ts';
import { rooksExempt } from '../src/budget/rooks-osds.ts';
import { decideEvictable, turnOf } from '../src/budget/turns.ts';

const nodeOf = (id: number): string => `n${Math.floor(id / 2)}`;
const soon = new Date(now.getTime() + 1000).toISOString();
const reservation = (id: number, more: Partial<DisruptionReservation> = {}): DisruptionReservation => ({
  id,
  uuid: `u${id}`,
  upFrom: 5,
  owner: 'NodeDrain',
  since: '',
  node: nodeOf(id),
  nooutUntil: soon,
  ...more,
});

const podOf = (id: number, ready: boolean): Pod =>
  Pod.schema.parse({
    metadata: metadata(`osd-${id}`, { uid: `p${id}` }),
    spec: {},
    status: { conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] },
  });

type Change = Partial<BudgetFacts> & { states?: Record<number, Partial<CephOsd>>; unready?: number[] };

/** osd.0 and osd.1 on n0, and so on to n2. osd.6 is Rook's. */
function factsWith({ states = {}, unready = [], ...change }: Change): BudgetFacts {
  const all = [0, 1, 2, 3, 4, 5, 6].map((id) => cephOsd({ id, uuid: `u${id}`, ...states[id] }));
  const osds = all
    .slice(0, 6)
    .map((osd) => ({ osd, node: nodeOf(osd.id), pods: [podOf(osd.id, !unready.includes(osd.id))] }));
  return {
    now: now.getTime(),
    map: osdMap({ osds: all }),
    osds,
    leaving: [],
    reservations: [],
    neighbours: { reservations: [], cordoned: [], evictable: [] },
    cordoned: [],
    maintenance: [],
    whole: true,
    fragile: [],
    domainOf: nodeOf,
    ...change,
  };
}

const down = { up: false };

test.each<[Change, string | undefined]>([
  [{}, undefined],
  [{ cordoned: ['n0', 'n1'] }, undefined],
  [{ states: { 0: { up: false, in: false } }, reservations: [reservation(0)] }, undefined],
  [{ leaving: [2] }, 'osd.2 is down'],
  [{ states: { 6: down } }, 'osd.6 is down'],
  [{ whole: false }, 'some PGs lack a copy'],
  [{ fragile: ['ec'] }, 'the pool ec has no copy to spare'],
  [{ reservations: [reservation(0, { owner: 'Update', node: undefined })] }, 'osd.0 is being stopped for an update'],
  [{ rookDrain: 'n3' }, 'Rook is letting n3 drain'],
])('with %j the budget is closed because: %s', (change, why) => {
  expect(closedBecause(factsWith(change))).toBe(why);
});

test.each<[string, Change, string[]]>([
  ['a cordon alone asks for nothing', { cordoned: ['n0'] }, []],
  ['the first eviction chooses among cordoned nodes', { cordoned: ['n0', 'n1'], leaving: [2] }, ['cover 2', 'take 3']],
  [
    'a node with a dead disk can be drained',
    { cordoned: ['n0'], states: { 0: { up: false, in: false } }, whole: false },
    ['take 1'],
  ],
  [
    'a reservation is granted in a second step',
    { maintenance: ['n0'], reservations: [reservation(0), reservation(1)] },
    ['grant 0,1'],
  ],
  [
    'a second domain waits',
    { maintenance: ['n0', 'n1'], reservations: [0, 1].map((id) => reservation(id, { granted: true })) },
    [],
  ],
  [
    'so does a drain during an update',
    { maintenance: ['n0'], reservations: [reservation(1, { owner: 'Update', node: undefined })] },
    [],
  ],
  [
    'a grant is taken back when another domain fails',
    {
      maintenance: ['n0'],
      states: { 0: down, 4: down },
      reservations: [0, 1].map((id) => reservation(id, { granted: true })),
    },
    ['leave 1'],
  ],
  [
    'after the uncordon each keeps its reservation until it is up',
    { states: { 0: down }, reservations: [reservation(0), reservation(1)] },
    ['leave 1'],
  ],
  [
    'noout is not given twice',
    {
      cordoned: ['n0'],
      states: { 0: down, 1: down },
      reservations: [0, 1].map((id) => reservation(id, { nooutUntil: now.toISOString() })),
    },
    [],
  ],
])('%s', (_, change, expected) => {
  const steps = drainSteps(factsWith(change));
  expect(
    steps.map(
      (step) => `${step.kind} ${(step.kind === 'leave' ? step.reservations : step.osds).map(({ id }) => id).join()}`,
    ),
  ).toEqual(expected);
});

test('only OSDs that are down, or granted and under noout, can be evicted past the budget', () => {
  const states = { 0: { noout: true }, 1: { noout: true }, 4: down };
  const reservations = [reservation(0, { granted: true }), reservation(1), reservation(2, { granted: true })];
  expect(exempt(factsWith({ states, leaving: [5], reservations, cordoned: ['n0', 'n1', 'n2'] }))).toEqual([0, 4]);
  expect(exempt(factsWith({ states, leaving: [5], reservations }))).toEqual([]);
});

const granted: Change = { reservations: [0, 1].map((id) => reservation(id, { granted: true })) };

test.each<[string, Change, string[] | undefined, string[]]>([
  ['without a cordon no pod may be evicted', {}, [], []],
  ['nor that of an OSD that is down, which may come back unseen', { states: { 0: down } }, [], []],
  ['a cordon lets one pod go', { cordoned: ['n1'] }, [], ['p2']],
  ['or one on each node of a domain', { cordoned: ['n0', 'n1'], domainOf: () => 'rack' }, [], ['p0', 'p2']],
  ['but none while PGs recover', { cordoned: ['n1'], whole: false }, ['p2'], []],
  ['or while another node is down', { cordoned: ['n1'], states: { 0: down } }, ['p2'], []],
  ['a turn begins only after the last has ended', { cordoned: ['n1'] }, ['p0'], []],
  ['and after an unknown budget has been closed', { cordoned: ['n1'] }, undefined, []],
  [
    'a grant does not pass to the pod that waits to start',
    { ...granted, cordoned: ['n0'], states: { 0: down, 1: { noout: true } }, unready: [0] },
    ['p0', 'p1'],
    ['p1'],
  ],
])('%s', async (_, change, before, expected) => {
  const facts = factsWith(change);
  const { pods } = await decideEvictable(facts, turnOf(facts), before, () => Promise.resolve(undefined));
  expect(pods.map((pod) => pod.metadata.uid)).toEqual(expected);
});

test('the first pod goes only if its stop is safe', async () => {
  const facts = factsWith({ cordoned: ['n1'] });
  const blocker = reconciling('NotOkToStop', 'No.', 'Wait.');
  expect(await decideEvictable(facts, turnOf(facts), [], () => Promise.resolve(blocker))).toEqual({
    pods: [],
    blocker,
  });
});

test('cordoned domains take turns, one at a time', () => {
  const turns = [0, 14_000, 15_000, 30_000].map((ms) => turnOf(factsWith({ cordoned: ['n2', 'n0'], now: ms })));
  expect(turns.map(({ osds, endsInMs }) => `${osds.map(({ node }) => node).join()} ${endsInMs}`)).toEqual([
    'n0 15000',
    'n0 1000',
    'n2 15000',
    'n0 15000',
  ]);
  expect(turnOf(factsWith({ cordoned: ['n0'] })).endsInMs).toBeUndefined();
});

test("an autoscaler's taint counts as a cordon", () => {
  const tainted = (key: string): boolean => isCordoned({ cordoned: false, taints: [{ key, effect: 'NoSchedule' }] });
  expect(['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted', 'storage'].map(tainted)).toEqual([
    true,
    true,
    false,
  ]);
});

test('a drain that waits for a stuck PG is told the PG and the repair', () => {
  const stuck = stalled('PgStuck', 'PG 1.0 is down.', 'Start its OSD.');
  const { message, drains } = budgetStatus(factsWith({ cordoned: ['n0'], whole: false, stuck }), new Map());
  for (const text of [message, drains?.[0]?.message]) expect(text).toContain('PG 1.0 is down. Start its OSD.');
});

test.each<[string, Change, boolean, Record<string, string>]>([
  ['under a closed budget one yes grants', { cordoned: ['n0'], leaving: [0] }, true, { u0: 'held', u1: 'granted' }],
  ['a no still covers what is leaving', { cordoned: ['n0'], leaving: [0] }, false, { u0: 'held' }],
  ['under an open one, the first node only takes', { maintenance: ['n0', 'n1'] }, true, { u0: 'held', u1: 'held' }],
  [
    'a no to the second question releases the reservations',
    { maintenance: ['n0'], reservations: [reservation(0), reservation(1)] },
    false,
    { u0: 'left', u1: 'left' },
  ],
])('%s', async (_, change, agreed, expected) => {
  const answer = agreed ? undefined : reconciling('NotOkToStop', 'No.', 'Wait.');
  const { changes } = await decideReservations(factsWith(change), 60, () => Promise.resolve(answer));
  const words = Object.entries(changes).map(([uuid, one]) => [uuid, one ? (one.granted ? 'granted' : 'held') : 'left']);
  expect(Object.fromEntries(words)).toEqual(expected);
});

test("noout follows the reservations and expires, and a person's flag is left alone", () => {
  const flagged = { noout: true };
  const { map } = factsWith({
    states: {
      1: flagged,
      2: flagged,
      3: flagged,
      4: { ...flagged, uuid: 'none', destroyed: true },
      5: { ...flagged, uuid: 'successor' },
    },
  });
  const reservations = [reservation(0), reservation(1), reservation(2, { nooutUntil: now.toISOString() })];
  const flags = [2, 4, 5].map((id) => ({ id, uuid: `u${id}` }));
  expect(planNoout(flags, reservations, map, now.getTime())).toEqual({
    record: [{ id: 0, uuid: 'u0', at: now.getTime() }],
    set: [0],
    unset: [2, 4, 5],
    forget: flags,
  });
});

const beside = (neighbours: Partial<BudgetFacts['neighbours']>, change: Change = {}): BudgetFacts =>
  factsWith({ ...change, neighbours: { reservations: [], cordoned: [], evictable: [], ...neighbours } });

test("another OsdCluster's reservation closes the budget", () => {
  expect(closedBecause(beside({ reservations: [reservation(6)] }))).toBe('n3 is being drained');
});

test('a drain that was granted at the same moment as that of another OsdCluster frees no pod', () => {
  const granted = {
    maintenance: ['n0'],
    reservations: [reservation(0, { granted: true })],
    states: { 0: { noout: true } },
  };
  expect(exempt(beside({}, granted))).toEqual([0]);
  expect(exempt(beside({ reservations: [reservation(6)] }, granted))).toEqual([]);
});

test("cordoned domains share their turns with another OsdCluster's, whose permission ends first", () => {
  const turnAt = (ms: number, evictable: number[]): number[] =>
    turnOf(beside({ cordoned: [6], evictable }, { cordoned: ['n0', 'n3'], now: ms })).osds.map(({ id }) => id);
  expect([turnAt(0, []), turnAt(15_000, []), turnAt(30_000, [6])]).toEqual([[0], [], []]);
});

test.each<[string, Change, boolean, number[] | undefined]>([
  ['is absent while nothing of Spirula is away', {}, false, undefined],
  ["is absent while only Rook's own OSD is down", { states: { 6: { up: false } }, whole: false }, false, undefined],
  ['covers them while an OSD is down', { states: { 0: { up: false } } }, false, []],
  ['covers them before an update stops one', { reservations: [reservation(0, { owner: 'Update' })] }, false, []],
  ['leaves out those of the same failure domain', { leaving: [0], domainOf: () => 'n0' }, false, [6]],
  ['stays until the PGs have their copies back', { whole: false }, true, []],
  ['then goes', {}, true, undefined],
])("the budget for Rook's OSDs %s", (_, change, held, expected) => {
  expect(rooksExempt(factsWith(change), held)).toEqual(expected);
});
